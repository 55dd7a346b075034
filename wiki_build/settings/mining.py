"""Which chats are mined, and what makes a topic of theirs a candidate."""

from typing import Annotated

from msgspec import Meta, field

from wiki_build.settings.table import Count, Name, Table

_CATEGORIES = {
    "AI and models": "ai llm gpt embedding prompt fine-tuning inference transformer rag neural "
    "模型 训练 推理 微调 提示词 向量 人工智能",
    "Tools and agents": "agent mcp cli plugin editor vscode vim terminal workflow automation "
    "工具 插件 智能体 编辑器 终端 工作流 自动化",
    "Databases": "database sql mysql postgres postgresql sqlite redis mongodb schema query "
    "数据库 索引 事务 大表 主从 查询",
    "Security": "security osint vulnerability encryption password authentication tls firewall "
    "安全 漏洞 加密 密码 认证 防火墙 情报",
    "DevOps": "docker kubernetes k8s nginx deploy server linux systemd cron ci terraform backup "
    "部署 运维 容器 服务器 监控 备份 定时任务",
    "Programming": "python javascript typescript rust java golang git function compiler bug api "
    "编程 代码 函数 编译 调试 报错 接口",
    "Writing": "essay article blog draft outline translation grammar novel "
    "写作 文章 博客 草稿 大纲 翻译 选题",
    "Knowledge": "wiki obsidian notion zettelkasten note-taking knowledge "
    "知识库 笔记 记忆 双向链接",
}


class ChatSource(Table, frozen=True):
    path: Name
    # A topic that comes up in it is a candidate at once.
    core: bool = False


class MiningSettings(Table, frozen=True):
    sources: tuple[Name | ChatSource, ...] = ()
    """Files and folders of chats, in place of the tools' own folders. With `{ path = "…", core =
    true }`, each topic in one counts at once."""
    min_messages: Count = 5
    """A shorter conversation is passed over."""
    first_days: Annotated[int, Meta(ge=0, le=36500)] = 7
    """How many days back the first run looks."""
    needs_title: bool = True
    """Whether a conversation with no title is passed over."""
    times: Annotated[int, Meta(ge=1)] = 2
    """In how many conversations a topic must come up."""
    categories: dict[Name, tuple[Name, ...]] = field(
        default_factory=lambda: {name: tuple(words.split()) for name, words in _CATEGORIES.items()}
    )
    """Names with their keywords, as in `Pottery = ["kiln", "glaze"]`, in place of the eight that
    are built in."""

    @property
    def all_sources(self) -> list[ChatSource]:
        return [ChatSource(each) if isinstance(each, str) else each for each in self.sources]
