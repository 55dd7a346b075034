"""The markup inside a line of documentation, whichever tool it was written for."""

import html
import re

from wiki_build.documents.draft import Draft, Span
from wiki_build.documents.model import Ref
from wiki_build.text.language import one_line
from wiki_build.text.markup import INLINE_SPECIAL, code_span, escape

_TAGS = "p|br|b|i|em|strong|ul|ol|li|dl|dt|dd|a|h[1-6]|para|summary|remarks|example|value|list|item"
_CLOSED = "param|typeparam|returns|exception|description|term|see|seealso|blockquote"
_URL = r"https?://[^\s<>()\[\]`\"{}|\\]{1,500}"
_MARKUP = re.compile(
    "|".join(
        (
            r"(?P<role>:(?:[\w-]{1,20}:){1,2})`(?P<target>[^`]{1,300})`",
            rf"`(?P<rst_label>[^`<>]{{1,200}})<(?P<rst_url>{_URL})>`__?",
            r"(?<!`)(?P<ticks>`{1,3})(?!`)(?P<code>[^`]{1,300})(?P=ticks)(?!`)(?:__?(?!\w))?",
            r"\[`(?P<item>[^`\]]{1,200})`\](?:\([\w:./#!-]{1,200}\)|\[[^\[\]]{0,200}\])?(?![(:])",
            rf"\[(?P<label>[^\[\]]{{1,200}})\]\((?P<url>{_URL})\)",
            r"\{@(?:link|linkplain|linkcode|code|literal|value)\s+"
            r"(?P<tagged>(?:[^{}]|\{[^{}]{0,99}\}){1,300})\}",
            r"<(?P<tag>code|c|tt)>(?P<element>[^<>]{1,300})</(?P=tag)>",
            r"<(?:see|seealso|paramref|typeparamref)\s+\w+=\"(?P<named>[^\"]{1,300})\"\s*/?>",
            rf"(?P<dropped></?(?:{_TAGS})(?:\s+\w+=\"[^\"]{{0,300}}\")*\s*/?>|</(?:{_CLOSED})>"
            r"|<(?:description|term|blockquote)>|[@\\](?:brief|details|description|file(?:overview)?)\b)",
            r"(?<!\S)[@\\][pca] (?P<word>\w+)",
            rf"<?(?P<address>{_URL}(?<![.,;:!?*'_]))>?",
            r"(?<![\w*])(?P<stars>\*\*?)(?P<stressed>[^\W_](?:[\w ,'-]{0,80}[^\W_])?)"
            r"(?P=stars)(?![\w*])",
            r"(?P<entity>&(?:lt|gt|amp|quot|[a-z]{2}sp|[mn]dash|hellip|[lr][sd]quo);)",
            r"(?P<colons>(?<=\w)::$)",
        )
    )
)
# What these roles name is read as words, and not as code.
_PROSE_ROLES = re.compile(r":(?:doc|ref|term|abbr|dfn|guilabel|emphasis|strong):")
_NUMBERED_ROLES = {":pep:": "PEP ", ":rfc:": "RFC ", ":issue:": "issue ", ":pr:": "PR "}


def mark_up(draft: Draft, span: Span) -> None:
    """Notes the replacements that make the span Markdown."""
    position, last_code = span[0], -1
    for match in (*_MARKUP.finditer(draft.text, *span), None):
        end = match.start() if match else span[1]
        for special in INLINE_SPECIAL.finditer(draft.text, position, end):
            draft.replace(*special.span(), "\\" + special[0])
        if match:
            new = _markdown(match)
            is_code = isinstance(new, str) and new.startswith("`")
            # Two code spans that touch would be read as one.
            draft.replace(*match.span(), f" {new}" if is_code and last_code == end else new)
            position, last_code = match.end(), match.end() if is_code else -1


def _markdown(match: re.Match[str]) -> str | Ref:
    if role := match["role"]:
        titled = re.fullmatch(r"(.*\S)\s+<[^<>]+>", target := one_line(match["target"]))
        words = titled[1] if titled else target.lstrip("~.!/") or target
        if role in _NUMBERED_ROLES and not titled:
            return _NUMBERED_ROLES[role] + escape(words)
        return escape(words) if _PROSE_ROLES.fullmatch(role) else code_span(words)
    if url := match["url"] or match["rst_url"]:
        label = one_line((match["label"] or match["rst_label"]).replace("`", ""))
        return Ref(url, (escape(label),)) if label else f"<{url}>"
    if address := match["address"]:
        return f"<{address}>"
    if match["dropped"]:
        return "" if re.match(r"</?(?:a|b|i|em|strong)\b", match[0]) else " "
    if match["colons"]:
        return ":"
    if match["stressed"] or match["entity"]:
        return match[0]
    if element := match["element"]:
        code = re.sub("&(?:lt|gt|amp|quot);", lambda entity: html.unescape(entity[0]), element)
    else:
        code = next(filter(None, match.group("code", "item", "tagged", "named", "word")))
    return code_span(code) if (code := one_line(code)) else " "
