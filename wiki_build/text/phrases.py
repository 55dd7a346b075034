"""The words that the build adds to a page, in the page's language."""

import re
from collections.abc import Iterable, Mapping, Sequence

from wiki_build.text.language import CONTROL, Language, Phrasebook, is_unspaced, primary

GENERAL, EDITED_FROM = "General", "edited from"
INGESTED, ALSO = "ingested", " (also: {names})"
INFERENCE, UNJUDGED, STALE = "Inference", "Inference, not judged", "Stale"
STALE_NOTICE = (
    "A passage that this answer rested on has changed or gone, so what followed from it is left "
    "out. Ask again, and file the new answer."
)
NOT_FOUND, FILED_INFERENCE = "Not found: {words}", "From a filed answer: {words}"
EARLIER = "Superseded, and no longer in force: {words}"
WRITTEN_BACK = "No page holds {words} yet. The next build adds it."
UNSURE = "No passage clearly answers this. The closest are:"
_ON_PAGES = {
    EARLIER: "已被取代，不再有效：{words}",
    INFERENCE: "推论",
    UNJUDGED: "推论，未经评审",
    STALE: "已过时",
    STALE_NOTICE: "此回答依据的原文已改动或删除，由它得出的内容已略去。请重新提问并归档。",
    "Filed on {date}": "归档于 {date}",
    "filed": "归档",
    "Overview": "概述",
    "Details": "详情",
    "Facts": "要点",
    "Comparison": "对比",
    "Findings": "发现",
    "Decision": "决定",
    "Reasoning": "理由",
    "Situation": "情境",
    "Lessons": "经验",
    "Related": "相关页面",
    "Sources": "来源",
    "In the sources' own words": "来源原文",
    "Linked from:": "链接到本页：",
    "No related pages yet.": "暂无相关页面。",
    INGESTED: "收录于",
    "image: {words}": "图片：{words}",
    "The sources disagree": "来源说法不一",
    "What changed": "变更",
    "Before, in {words}": "此前，见{words}",
    "Now": "现为",
    "Also in the superseded {words}": "已被取代的{words}中还有",
    "Overruled in review": "审核时未采信的说法",
    "Superseded by": "已被取代，现行版本见",
    "Superseded or deprecated": "已被取代或废弃",
    "What its source said": "原文内容",
    "continued": "续",
    "edited from": "改自",
    "Its sources are gone; the rest was written by hand.": "来源已不存在，其余为手写内容。",
    "Index": "索引",
    "General": "综合",
    "Pages: {pages} · Sources: {sources}": "页面：{pages} · 来源：{sources}",
    "Pages: {pages}": "页面：{pages}",
    ALSO: "（又名：{names}）",
    "Log": "日志",
    "Where to start": "从这里开始",
    "Topics": "主题",
    "Related topics": "相关主题",
    "Pages": "页面",
    "Other pages": "其他页面",
    "Its parts: {words}": "包含：{words}",
    "Leads to: {words}": "延伸：{words}",
    "Schema": "格式说明",
    "the wider topic that this page is part of": "本页所属的上级主题",
    "goes deeper into one part of this topic": "深入讲解本主题的一个部分",
    "the author points here": "作者在文中指向此页",
    "the author points here at {words}": "作者在{words}处指向此页",
    "its author points to this page": "其作者在文中指向本页",
    "explains {words}, which this page mentions": "解释了本页提到的{words}",
    "mentions {words}": "提到了{words}",
    "also discusses {words}": "同样讨论了{words}",
    "this module imports {words}": "本模块导入了{words}",
    "imports {words}": "导入了{words}",
    "this class uses {words}": "本类使用了{words}",
    "uses {words}": "使用了{words}",
    "these tests use {words}": "这些测试使用了{words}",
    "has tests that use {words}": "其中的测试使用了{words}",
    "defines {words}, which this page mentions": "定义了本页提到的{words}",
    "the module that defines this class": "定义本类的模块",
    "describes the project that this file is part of": "介绍本文件所属的项目",
    "a file of this project": "本项目中的一个文件",
    "a class of this module": "本模块中的一个类",
    " under {words}": "，见{words}",
    "more": "其他",
    "close in subject": "主题相近",
    "another part of the same topic": "同一主题的另一部分",
    "; superseded, and no longer in force": "；已被取代，不再有效",
    "; covers {words}": "；涉及{words}",
}
# Answers, notes, copies and exports are in English or Chinese.
_ELSEWHERE = {
    WRITTEN_BACK: "{words} 尚未收入任何页面，下次构建时会补上。",
    FILED_INFERENCE: "来自已归档的回答：{words}",
    "Decided on {date}: {words}": "{date} 决定：{words}",
    "Superseded on {date} by {words}.": "已于 {date} 被{words}取代。",
    "It supersedes {words}.": "本决定取代了{words}。",
    "It concerns {words}.": "涉及{words}。",
    "Reasons": "原因",
    "Rejected options": "否决的方案",
    "Rejected option: {words}": "否决的方案：{words}",
    "Rejected option: {words}, because {reason}": "否决的方案：{words}，因为{reason}",
    "Exact words": "原话",
    "A copy of {file}. Edit the original.": "这是 {file} 的副本，请修改原文件。",
    "{name}, with pages such as {words}.": "{name}，包括{words}等页面。",
    "These are the largest of {count} topics in the overview.": (
        "概述中共有 {count} 个主题，这里只列出最大的几个。"
    ),
    "All pages": "全部页面",
    "Most linked pages": "被链接最多的页面",
    "Each page is about one subject, cites the lines of its sources, and links to others.": (
        "每个页面讲一个主题，注明所引来源的行号，并链接到其他页面。"
    ),
    "Nothing found.": "没有找到答案。",
    " The nearest pages are {words}.": "最接近的页面是{words}。",
    " Neither the pages read ({count}) nor a wider search of the sources gave an answer.": (
        "读了 {count} 个页面，又扩大搜索了来源，都没有结果。"
    ),
    UNSURE: "没有哪段原文能明确回答。最接近的是：",
    "Earlier feedback led to these passages.": "这些段落是根据此前的反馈找到的。",
    "The closest passages do not mention {words}.": "最接近的段落没有提到{words}。",
    "The question was read as “{words}”.": "问题被理解为“{words}”。",
    "Before it: {words}": "前文：{words}",
    "Superseded": "已被取代",
    "Changed since the last build": "上次构建后已改动",
    "one of its passages fits": "其中一段与问题相符",
    "{source}, cited at {words}, has changed since the last build.": (
        "{words} 引用的 {source} 在上次构建后已改动。"
    ),
    "{source}, cited at {words}, is superseded or deprecated.": (
        "{words} 引用的 {source} 已被取代或废弃。"
    ),
    NOT_FOUND: "未找到：{words}",
    "The sources disagree: {words}": "来源说法不一：{words}",
    " against ": "与",
    "among the best search hits": "搜索结果中最相关的页面之一",
    "the best hit for what is still open": "与问题中尚未解答的部分最相关",
    "a link from here fits better": "此页有更合适的链接",
    "The model's answer was not supported by its passages.": "模型的回答没有得到所引原文的支持。",
    "Statements left out, as their passages do not support them: {count}.": (
        "有 {count} 条陈述没有得到所引原文的支持，已略去。"
    ),
    "chosen as a start": "选作起点",
    "a wider search": "扩大搜索范围",
    "passages cited: {count}": "引用了 {count} 处原文",
    "nothing answers it": "没有内容能回答此问题",
    "{source} has changed at {words} since the last build.": (
        "上次构建之后，{source} 中引用 {words} 处的内容已改变。"
    ),
    "{source}, cited at {words}, has gone, moved or become unreadable.": (
        "引用 {words} 的来源 {source} 已删除、移走或无法读取。"
    ),
    " Run `wiki build`, and ask again.": "请运行 `wiki build` 后再问。",
}
_CHINESE = _ON_PAGES | _ELSEWHERE

# Those that can be given in any language.
PHRASES = _ON_PAGES.keys()
_BUILT_IN = re.compile(r"en(-.*)?|zh(-(cn|sg|hans.*))?", re.IGNORECASE)
_SLOT = re.compile(r"\{\w+\}")
_MARKUP = re.compile(r"[][<>{}`*_\\|#$~&%=\t\n]|^\s*(?:[-+]|\d+[.)])\s|://")
_LONGEST = 300
# These stand among a page's statements. In other words than ours, parsers know them by a sign.
SIGNS = {EDITED_FROM: "✎", "image: {words}": "▣", "The sources disagree": "⚠"}


def phrase(english: str, language: Language, **values: object) -> str:
    """A phrase with no translation, such as a user's own section name, stays as it is."""
    text = _CHINESE.get(english, english) if primary(language) == "zh" else english
    if isinstance(language, Phrasebook):
        text = language.words.get(english, text)
    return text.format(**values) if values else text


def listed(items: Sequence[str], language: Language) -> str:
    if primary(language) != "en":
        return ("、" if is_unspaced(language) else ", ").join(items)
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def counted(count: int, noun: str) -> str:
    """For messages, which are in English: "2 hidden slides"."""
    return f"{count:,} {noun}{('es' if noun.endswith('x') else 's') * (count != 1)}"


def labelled(label: str, markdown: str, language: Language) -> str:
    """The colon stands outside the bold, which would not close after a Chinese one."""
    colon = "：" if is_unspaced(language) else ": "
    joint = f"{colon.strip()}\n\n" if markdown.startswith("```") else colon
    return f"**{phrase(label, language)}**{joint}{markdown}"


def openings_of(*phrases: str) -> tuple[str, ...]:
    """How each begins, in every language."""
    return tuple(form.partition("{")[0] for each in phrases for form in (each, _CHINESE[each]))


# The words for a language that is not built in.


def is_built_in(tag: str) -> bool:
    return bool(_BUILT_IN.fullmatch(tag))


def fault_in(english: str, words: str) -> str:
    """Why the words cannot stand for the phrase, or "". Pages take them as they are."""
    slots = sorted(_SLOT.findall(english))
    if sorted(_SLOT.findall(words)) != slots:
        return f"must have {' and '.join(slots) or 'nothing in braces'}"
    added = set(_MARKUP.findall(_SLOT.sub("x", words))) - set(_SLOT.sub("", english))
    if added or CONTROL.search(words) or not 0 < len(words.strip()) <= _LONGEST:
        return "must be one short line of plain text"
    return ""


def phrasebooks(
    said: Mapping[str, str], given: Mapping[str, Mapping[str, str]], more: Iterable[str] = ()
) -> dict[str, Phrasebook]:
    """By tag. What a person has `given` overrules what the writer `said`, by "tag:phrase"."""
    tables = {tag.lower(): table for tag, table in given.items()}
    books: dict[str, dict[str, str]] = {tag: {} for tag in (*tables, *more)}
    for key, words in said.items():
        tag, _, english = key.partition(":")
        if not fault_in(english, words):
            books.setdefault(tag, {})[english] = words
    for tag, book in books.items():
        book |= {**tables.get(primary(tag), {}), **tables.get(tag.lower(), {})}
        # One that follows another keeps the space between them.
        book |= {
            e: " " * (e[:1] == " ") + w.strip() + " " * (e[-1:] == " ") for e, w in book.items()
        }
        book |= {e: f"{SIGNS[e]} {re.sub('[()]', '', book[e])}" for e in SIGNS if e in book}
        # A page's last two sections are found by their names.
        for section in ("Related", "Sources"):
            names = [phrase(each, Phrasebook(tag, book)) for each in PHRASES]
            if names.count(book.get(section, "")) > 1:
                del book[section]
    return {tag: Phrasebook(tag, book) for tag, book in books.items() if book}
