"""`wiki.toml`. Every setting has a default, and a docstring that docs/settings.md is made from."""

import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, get_type_hints
from urllib.parse import SplitResult, urlsplit

import msgspec
from msgspec import Meta, field
from msgspec.structs import replace

from wiki_build import extras
from wiki_build.errors import UsageError
from wiki_build.settings.models import BudgetSettings as BudgetSettings
from wiki_build.settings.models import Models
from wiki_build.settings.models import ModelSettings as ModelSettings
from wiki_build.settings.schedules import (
    BackgroundSettings,
    NotifySettings,
    Retry,
    Schedule,
    WatchSettings,
    check_schedules,
)
from wiki_build.settings.table import Count, Name, Table, seconds
from wiki_build.text.language import Phrasebook
from wiki_build.text.phrases import PHRASES, fault_in, phrasebooks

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
# The addresses of RabbitMQ, for the tasks, and of PostgreSQL, for Dagster's history. They are
# variables, since each holds a password.
BROKER_VARIABLE, DATABASE_VARIABLE = "WIKI_BROKER_URL", "WIKI_DATABASE_URL"
_TAG = re.compile(r"[a-z]{2,3}(-[A-Za-z0-9]{2,8}){0,3}")
_SUCH_AS = 'a language tag such as "de", "ja" or "pt-BR"'
Flavor = Literal["markdown", "github", "obsidian"]
# What is left out unless `reading.include` names it.
Withheld = Literal["private", "drafts", "comments", "hidden", "speaker-notes"]


class GateSettings(Table, frozen=True):
    """With one of these set, a file waits in the inbox until it meets either."""

    switches: tuple[Name, ...] = ()
    """Keys of the front matter that must all be on, as with `true`, `yes` or `x`."""
    marker: str = ""
    """A line of its own, such as `#wiki`, that admits a Markdown or text file."""

    def __post_init__(self) -> None:
        if not all(name.strip() for name in self.switches):
            raise ValueError("each of `gate.switches` must be a key of the front matter")
        if self.marker and len(self.marker.strip().splitlines()) != 1:
            raise ValueError("`gate.marker` must be one line of text")

    @property
    def is_on(self) -> bool:
        return bool(self.switches or self.marker)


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


class WorkerSettings(Table, frozen=True):
    executor: Literal["in_process", "processes", "celery"] = "in_process"
    """Where files are converted and passages embedded. Celery workers also send the model
    requests."""
    count: Annotated[int, Meta(ge=1, le=64)] = 2
    """The size of the pool, or the number of Celery workers."""
    min_size: Count = 100_000
    """Workers are used once this many characters, or bytes of files, wait together."""
    timeout: str = "30s"
    """A build fails when no Celery worker has been connected for twice this time."""

    def __post_init__(self) -> None:
        if self.patience < 3:
            raise ValueError('`timeout` must be at least "3s"')

    @property
    def patience(self) -> float:
        return seconds(self.timeout, "timeout")


def broker_url() -> SplitResult:
    if not extras.is_installed("cluster"):
        raise UsageError(f"Work on several machines {extras.needs('cluster')}")
    with suppress(ValueError):
        url = urlsplit(os.environ.get(BROKER_VARIABLE, ""))
        if url.scheme in ("amqp", "amqps") and url.hostname and url.port != 0:
            return url
    upgrade = (
        " PostgreSQL no longer carries the tasks. Install RabbitMQ as docs/unattended.md shows, "
        f"and keep {DATABASE_VARIABLE} where you build: it holds Dagster's history."
    )
    advice = upgrade if DATABASE_VARIABLE in os.environ else ""
    raise UsageError(
        f"Celery workers need RabbitMQ, and {BROKER_VARIABLE} does not name one. Set it to an "
        f"address such as amqp://wiki:PASSWORD@HOST/wiki.{advice}"
    )


class PageType(Table, frozen=True):
    """A page type, which a source chooses with `type: NAME` in its front matter."""

    folder: Annotated[str, Meta(pattern=r"^(?!(meta|index|sources)\Z)\w[\w-]*\Z")]
    """The folder of its pages."""
    sections: Annotated[tuple[Name, ...], Meta(min_length=1)]
    """Its headings. In verbatim mode the opening text goes under the first, and the rest under the
    second."""
    description: str = ""
    """Tells the writer which subjects get this type."""

    @property
    def main_section(self) -> str:
        """For what is not its opening."""
        return self.sections[:2][-1]


BUILT_IN_TYPES = {
    "concept": PageType("concepts", ("Overview", "Details"), "an idea, method or procedure"),
    "entity": PageType("entities", ("Overview", "Facts"), "a particular thing, body or person"),
    "comparison": PageType("comparisons", ("Overview", "Comparison"), "things weighed up"),
    "synthesis": PageType("syntheses", ("Overview", "Findings"), "a study or an argument"),
    "decision": PageType("decisions", ("Decision", "Reasoning")),
    "experience": PageType("experiences", ("Situation", "Lessons")),
}


class PageSettings(Table, frozen=True):
    """Where documents are cut. Sizes are in characters, and a Chinese one counts as three."""

    min_size: Annotated[int, Meta(ge=1)] = 600
    """A smaller section stays on its parent's page."""
    split_size: Annotated[int, Meta(ge=1)] = 3000
    """A larger document gives its sections pages. A section does so at twice this."""
    max_size: Annotated[int, Meta(ge=1000)] = 14000
    """A larger page is cut between blocks."""


class LinkSettings(Table, frozen=True):
    limit: Annotated[int, Meta(ge=0)] = 8
    """The most related pages that a page lists, and the most links back."""
    min_confidence: Annotated[float, Meta(ge=0, le=1)] = 0.5
    """A link with less confidence is not shown."""


class EmbeddingSettings(Table, frozen=True):
    model: Name = "auto"
    """A sentence-transformers model, by name or folder. With "auto", the first build chooses
    all-MiniLM-L6-v2 for English sources, and otherwise paraphrase-multilingual-MiniLM-L12-v2."""


class IndexSettings(Table, frozen=True):
    split_above: Annotated[int, Meta(ge=1)] = 1000
    """With more pages, the index splits into a file for each category."""


class AskingSettings(Table, frozen=True):
    pages: Annotated[int, Meta(ge=1, le=50)] = 6
    """The most pages that one explorer reads."""
    timeout: Annotated[float, Meta(gt=0, le=86400)] = 180
    """The seconds that a navigator has to explore a question."""
    record: bool = True
    """Whether asking may save gaps, follow-ups and write-backs."""
    reranker: Name = "auto"
    """A cross-encoder by name or folder, or "none". How sure an answer is was fitted for the two
    that "auto" chooses from."""


class ExperienceSettings(Table, frozen=True):
    stale_after: Annotated[int, Meta(ge=1)] = 90
    """An entry that has not worked for so many days is stale."""


class ReadingSettings(Table, frozen=True):
    include: tuple[Withheld, ...] = ()
    """What is compiled although it is left out by default."""
    properties: tuple[Name, ...] = ()
    """The keys of front matter that pages show. "*" is all, and "!salary" keeps one out."""
    megabytes: Annotated[float, Meta(gt=0, le=4096)] = 200
    """A larger file fails."""
    seconds: Annotated[float, Meta(gt=0, le=86400)] = 120
    """The time to convert a small file, and again to parse it. Each megabyte adds a tenth."""

    def seconds_for(self, size: int) -> float:
        return self.seconds * (1 + size // 2**20 / 10)


class Settings(Table, frozen=True):
    mode: Literal["verbatim", "distill"] = "verbatim"
    """Whether pages hold the sources' own words, or a writer restates and merges them."""
    sources: tuple[Name, ...] = ()
    """The source folders, which may lie outside the project. With none it is `raw/`, or without
    that the project's own folder."""
    flavor: Flavor = "markdown"
    """For which reader links and citations are written."""
    language: str = "auto"
    """The language of what the build and the writer add, as a tag such as "de" or "pt-BR". By
    default it is each page's own."""
    phrases: dict[Name, dict[str, str]] = field(default_factory=dict)
    """Your words for the build's headings and labels, as in `Sources = "Quellen"` under
    `[phrases.de]`."""
    reading: ReadingSettings = ReadingSettings()
    pages: PageSettings = PageSettings()
    links: LinkSettings = LinkSettings()
    embedding: EmbeddingSettings = EmbeddingSettings()
    index: IndexSettings = IndexSettings()
    asking: AskingSettings = AskingSettings()
    experience: ExperienceSettings = ExperienceSettings()
    synonyms: dict[Name, tuple[Name, ...]] = field(default_factory=dict)
    """Other names for a thing, as in `PTO = ["annual leave"]` under `[synonyms]`. They hold in both
    directions, and need no build."""
    types: dict[str, PageType] = field(default_factory=dict)
    models: Models = Models()
    budget: BudgetSettings = BudgetSettings()
    guidance: str = ""
    """Your own instructions for the writer, such as "Give each person a page"."""
    review: bool = False
    """Whether new pages and links wait for your approval in `wiki review`."""
    stamp: bool = False
    """Whether a build adds `wiki_ingested: DATE` to the front matter of each Markdown source that
    is writable. Turning it off leaves those lines."""
    git: bool = False
    """Whether each build that changes something ends in a git commit."""
    gate: GateSettings = GateSettings()
    mine: MiningSettings = field(default_factory=MiningSettings)
    retry: Retry = Retry()
    schedules: dict[Name, Schedule] = field(default_factory=dict)
    background: BackgroundSettings = BackgroundSettings()
    watch: WatchSettings = WatchSettings()
    notify: NotifySettings = NotifySettings()
    workers: WorkerSettings = WorkerSettings()

    def __post_init__(self) -> None:
        if self.mode == "distill" and self.models.writer is None:
            raise ValueError('`mode = "distill"` needs a model under [models.writer]')
        check_schedules(self.schedules, self.models)
        _check_languages(self.language, self.phrases)

    @property
    def page_types(self) -> dict[str, PageType]:
        return BUILT_IN_TYPES | self.types

    def phrasebooks(self, said: Mapping[str, str]) -> dict[str, Phrasebook]:
        """By tag, from `[phrases]` and from what the writer has `said`."""
        return phrasebooks(said, self.phrases, [self.language])

    @property
    def for_pages(self) -> "Settings":
        """Without those that say only when and where to build, or how to search."""
        keys = ("git", "mine", "retry", "schedules", "watch", "notify", "workers", "synonyms")
        return replace(self, **{key: getattr(Settings(), key) for key in (*keys, "background")})

    @property
    def build_jobs(self) -> set[str]:
        """The schedules of builds, and "" for the builds that no schedule starts."""
        return {"", *(name for name, each in self.schedules.items() if each.job == "build")}

    def build_schedule(self, name: str) -> str:
        """That name, or "" if no schedule of builds has it any more."""
        return name if name in self.build_jobs else ""


def _check_languages(language: str, phrases: Mapping[str, Mapping[str, str]]) -> None:
    if language != "auto" and not _TAG.fullmatch(language):
        raise ValueError(f'`language` must be "auto", or {_SUCH_AS}')
    for tag, table in phrases.items():
        if not _TAG.fullmatch(tag):
            raise ValueError(f"the name in `[phrases.{tag}]` must be {_SUCH_AS}")
        for english, words in table.items():
            if english not in PHRASES:
                from difflib import get_close_matches

                (nearest,) = get_close_matches(english, PHRASES, 1, 0)
                raise ValueError(
                    f'`[phrases.{tag}]` has "{english}", which no page has; '
                    f'the nearest is "{nearest}"'
                )
            if fault := fault_in(english, words):
                raise ValueError(f'the words for "{english}" under `[phrases.{tag}]` {fault}')


_ABOVE_THE_TABLES = ("flavor", "git", "guidance", "language", "mode", "review", "sources", "stamp")
_HINTS = {
    "at `mode`": 'It can be "verbatim" or "distill".',
    "called `api_key`": "Keys are read from the environment; `key_variable` can name the variable.",
    **{f"called `{key}`": "It must stand above the first [table]." for key in _ABOVE_THE_TABLES},
}


def load_settings(file: Path) -> Settings:
    try:
        tables = tomllib.loads(file.read_bytes().decode("utf-8-sig"))
        return msgspec.convert(tables, Settings)
    except FileNotFoundError:
        return Settings()
    except OSError as error:
        raise UsageError(f"{file.name} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{file.name} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file.name} is not valid TOML: {error}. Correct that line.") from error
    except msgspec.ValidationError as error:
        cause = re.sub(r"`\$\.?", "`", str(error)).replace(
            "Object contains unknown field", "No setting is called"
        )
        if unnamed := re.search(r"`(schedules|types|synonyms|phrases)\[\.\.\.\]", cause):
            cause = cause.replace("[...]", f".{_bad_entry(unnamed[1], tables[unnamed[1]])}", 1)
        hint = next((f" {text}" for mark, text in _HINTS.items() if mark in cause), "")
        raise UsageError(
            f"{file.name}: {cause}.{hint} Correct or remove it; "
            "docs/settings.md lists every setting."
        ) from error


def _bad_entry(table: str, entries: dict[str, object]) -> str:
    """msgspec's error does not name the key."""
    for name, entry in entries.items():
        try:
            msgspec.convert({name: entry}, get_type_hints(Settings, include_extras=True)[table])
        except msgspec.ValidationError:
            return name
    return "NAME"
