"""Titles that make sense alone."""

import posixpath
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from urllib.parse import unquote

from wiki_build.ingest.parsing.plain_text import NUMBER, Number
from wiki_build.ingest.parsing.syntax import HASHTAG
from wiki_build.ingest.paths import is_wrapper, without_id
from wiki_build.text.language import detect_language, fold, has_unspaced_script, shorten, size
from wiki_build.text.sentences import split_sentences
from wiki_build.text.words import bare_title, commonness, is_content_word, stem, words

MAX_TITLE_SIZE = 120
_SELF_STANDING_WORDS = 3
_LONG_CONTEXT = 36
_OPENING_SIZE = 60
# On the Zipf scale, where "laptop" is 4.2.
_EVERYDAY = 3.5
_DEFINES = r" ?(?:[(（][^)）]*[)）] ?)?(?:(?:is|are|was|were|means|refers)\b|是|指)"
# Words that say what kind of section this is, and nothing of its subject.
_GENERIC = """
    summary overview introduction intro background conclusion example sample usage use option
    setting configuration config setup installation install requirement prerequisite note detail
    description reference resource related further reading next step basic advanced general
    feature key main tip trick best practice faq question common troubleshooting issue problem
    limitation caveat getting started start quick guide instruction see also misc miscellaneous
    other table content toc appendix preface foreword index readme untitled log todo motivation
    goal purpose context result output input parameter argument syntax recap wrapping part
    chapter section about additional information final thought recommendation command rule
    总结 小结 概述 概览 总览 简介 介绍 背景 结论 示例 例子 案例 用法 使用 基本 基础 选项 配置 安装
    注意 事项 注意事项 说明 参考 资料 相关 下一步 步骤 进阶 高级 其他 常见 问题 常见问题 最佳 实践
    推荐 方案 前言 附录 目录 限制 目标 方法 方式 细节 快速 上手 开始 结语 备注 阅读 延伸 未命名
"""
_DANGLING = re.compile(
    r"(in|on|with|without|for|and|or|but|as|from|to|it|its|this|these) |[和与]", re.I
)
_UNNAMED = re.compile(
    r"(?:rows? )?\d+ ?– ?\d+(?<!\b(?:19|20)\d\d)|rows? \d+ ?- ?\d+|第 ?\d+ ?[–-] ?\d+ ?行"
    r"|(?!(?:19|20)\d\d[01]\d[0-3]\d$)\d{5,}"
    r"|(?=.*\d)(?:[0-9a-f]{12,}|[0-9a-f]{8}(?:[ -][0-9a-f]{4}){3}[ -][0-9a-f]{12})"
    r"|(?:untitled(?: document)?|未命名|无标题) ?\d*",
    re.IGNORECASE,
)
_COMPARES = re.compile(r"\b(vs|versus|compared (to|with))\b|^comparison\b|对比|的区别|比较$", re.I)
# Two digits at most: a year or a day begins many names.
_FILE_NUMBER = re.compile(r"(\d{1,2})(?:[-_]|\.? |\.)(?=[^\W\d]{2})")


def tidy(heading: str) -> str:
    """Without the tags, footnote stars, colon or full stop that a heading may end in."""
    while (parts := heading.rpartition(" "))[0] and HASHTAG.fullmatch(parts[2]):
        heading = parts[0]
    return tidy_stated(heading)


def tidy_stated(heading: str) -> str:
    """For a title in front matter, where `#` is no tag."""
    bare = re.sub(r"(\s+\*+|[:：。]|(?<=[a-z]{4})\.)$", "", heading).strip()
    return shorten(bare or heading, MAX_TITLE_SIZE)


def _subject_stems(heading: str) -> set[str]:
    return _content_stems(heading) - _generic_stems()


@lru_cache(maxsize=50_000)
def is_generic(heading: str) -> bool:
    has_generic_word = any(stem(word) in _generic_stems() for word in words(heading))
    return has_generic_word and not _subject_stems(heading)


def is_unnamed(title: str) -> bool:
    """Whether it is only an id, a range of rows, or what a program calls a new file."""
    return bool(_UNNAMED.fullmatch(title))


def is_range(heading: str) -> bool:
    """As over a part of a long table: "Item: Ash – Zinc"."""
    return bool(re.fullmatch(".+: .+ – .+", heading))


def part_of_table(heading: str, table: str) -> str:
    return heading if fold(heading).startswith(fold(f"{table}:")) else f"{table} ({heading})"


def restates(heading: str, title: str) -> bool:
    """As "Types of leave" does "Leave types"."""
    return bool(_subject_stems(title)) and _content_stems(heading) == _content_stems(title)


def stands_alone(heading: str, context: str, opening: str) -> bool:
    """It does if it names its context's subject, says enough without it, or is a term itself."""
    own, around = _content_stems(heading), _content_stems(context)
    if _DANGLING.match(heading) or is_generic(heading) or own <= around:
        return False
    # A long context would bury the heading, so less is asked of it then.
    needed = _SELF_STANDING_WORDS - (size(context) > _LONG_CONTEXT)
    return (
        bool(own & around) or len(_subject_stems(heading)) >= needed or _is_term(heading, opening)
    )


def _is_term(heading: str, opening: str) -> bool:
    """Its section begins by saying what it is, or writes it as a name."""
    parts, name = words(bare_title(heading)), re.escape(bare_title(heading))
    if not parts or (len(parts) == 1 and commonness(parts[0]) >= _EVERYDAY):
        return False
    is_capitalised = all(part[0].isupper() for part in parts)
    is_name = is_capitalised and re.search(rf"[a-z,] {name}\b", opening)
    return bool(is_name or re.match(rf"(?:(?:the|an?) )?{name}{_DEFINES}", opening, re.I))


def in_context(heading: str, context: str) -> str:
    main_title = re.split("：|: ", context)[0]
    if size(context) > _LONG_CONTEXT and len(_subject_stems(main_title)) > 1:
        context = main_title
    if detect_language(context + heading) == "zh":
        is_awkward = re.search("[:：？?！]", context)
        return f"{heading}（{context}）" if is_awkward else f"{context}：{heading}"
    is_awkward = re.search("[:?!]", context) or re.search(":", heading)
    return f"{heading} ({context})" if is_awkward else f"{context}: {heading}"


def name_as_title(name: str) -> str:
    """A file's or a folder's name as words; none for a folder that only wraps an export."""
    if is_wrapper(name):
        return ""
    # Logseq writes a namespace's slash and other signs so, and a journal's date.
    name = unquote(without_id(name)).replace("___", "/")
    name = re.sub(r"^(\d{4})_(\d\d)_(\d\d)$", r"\1-\2-\3", name)
    spaced = " ".join(re.sub(r"(?<!\d)-|-(?!\d)|_", " ", name).split()) or name
    return spaced[:1].upper() + spaced[1:]


def file_title(place: str) -> str:
    folder, name = posixpath.split(posixpath.splitext(place)[0])
    is_index = name.lower() in ("index", "readme", "_index")
    title = name_as_title(posixpath.basename(folder)) if is_index else ""
    return tidy(title or name_as_title(name) or name)


def opening_words(text: str) -> str:
    """As the title of what has none."""
    return tidy(shorten((split_sentences(text[:300]) or [""])[0], _OPENING_SIZE))


def is_comparison(heading: str) -> bool:
    # "VS" in capitals is more often part of a name.
    return any(match[0] != "VS" for match in _COMPARES.finditer(heading))


def _content_stems(heading: str) -> set[str]:
    # A lone Chinese character is usually a piece of a word that the segmenter did not know.
    found = (w for w in words(heading) if len(w) > 1 or not has_unspaced_script(w))
    return {stem(word) for word in found if is_content_word(word) and not word.isdigit()}


@cache
def _generic_stems() -> frozenset[str]:
    return frozenset(map(stem, _GENERIC.split()))


# Numbers that only put headings or files in order, and so are no part of a title.


def unnumbered(headings: Sequence[str]) -> dict[str, str]:
    """Those whose numbers count up, each without its number. A step keeps its own."""
    found = [(heading, match) for heading in headings if (match := NUMBER.match(heading))]
    last: dict[object, Number] = {}
    counting = set()
    for number in (Number.of(match) for _, match in found):
        if number.style in last and number.follows(last[number.style]):
            counting.add(number.style)
        last[number.style] = number
    return {
        heading: heading[match.end() :]
        for heading, match in found
        if Number.of(match).style in counting
        and re.match(r"[^\w\s-]*[^\W\d]", heading[match.end() :])
        and not heading.lower().startswith("step")
    }


def file_number(path: str) -> int | None:
    return int(match[1]) if (match := _FILE_NUMBER.match(posixpath.basename(path))) else None


def without_file_number(path: str) -> str:
    folder, name = posixpath.split(path)
    return posixpath.join(folder, _FILE_NUMBER.sub("", name, count=1))
