"""A page's Markdown without what leads out of the scope.

A row under Related goes. Any other link leaves its words, as a link to nothing does.
"""

import html
import posixpath
import re
from collections.abc import Iterator
from typing import get_args

import frontmatter

from wiki_build.answering.scoped.sight import Sight
from wiki_build.build.rules.composing import profile_of
from wiki_build.build.rules.rendering import related_of
from wiki_build.documents.logseq import BORROWED, UNKNOWN_WORDS
from wiki_build.documents.passages import plain_text
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing import page as layout
from wiki_build.publishing.linking import linked_path
from wiki_build.publishing.page import Card
from wiki_build.publishing.seal import seal_of, sealed, without_seal
from wiki_build.sources.copies import original_path
from wiki_build.text.language import Language
from wiki_build.text.links import names_no_file
from wiki_build.text.markup import escape
from wiki_build.text.phrases import phrase

_CODE = re.compile(
    r"(?ms:^[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?(?P<fence>`{3,}(?![^\n]*`)|~{3,}).*?^[ \t>]*(?P=fence))"
    r"|\\.|(?<!`)(?P<ticks>`+)(?!`)(?:[^\n]|\n(?!\n))+?(?<!`)(?P=ticks)(?!`)"
)
_TOKEN = re.compile(
    r"\\."
    r"|!?\[\[(?P<name>[^\[\]|#\n]+?)(?:#[^\[\]|\n]*?)?(?:\\?\|(?P<label>[^\]\n]*))?\]\](?!\()"
    r"|(?P<open>!?\[)"
    r"|(?P<close>\](?:\((?P<url><[^>\n]*>|[^()\s]+)(?:\s+\"(?:\\.|[^\"\\\n])*\")?\))?)"
    r"|(?P<open_tag><a href=\"(?P<href>[^\"]*)\">)|(?P<close_tag></a>)"
    r"|<img src=\"(?P<src>[^\"]*)\"(?: alt=\"(?P<alt>[^\"]*)\")?[^<>]*>"
)
_ITEM = re.compile(r"^- .*(?:\n[ \t]+\S.*)*\n?", re.MULTILINE)


class PageFilter:
    def __init__(self, sight: Sight, page: str) -> None:
        whole = sight.whole
        self._sight, self._card = sight, whole.cards[page]
        self._language: Language = whole.value(profile_of, page).language
        related = whole.value(related_of, page)
        self._reasons = tuple(f" — {r.reason}" for r in (*related.links, *related.linked_from))

    def text(self, built: str, card: Card) -> str:
        """`card` is the page's, as the scope shows it."""
        post = frontmatter.loads(without_seal(built))
        linked = post.get("linked_pages")
        paths = linked if isinstance(linked, list) else []
        shown = [path for path in paths if not self._sight.hides_page(f"{WIKI_FOLDER}/{path}")]
        post.metadata |= {"tags": [*card.tags], "category": card.category, "linked_pages": shown}
        post.content = self.unlinked(self._without_rows(post.content))
        seal = seal_of(card.path, built)
        text = frontmatter.dumps(post, sort_keys=False, width=2**30)
        return sealed(card.path, text, seal.says if seal else "")

    def unlinked(self, text: str) -> str:
        in_code = bytearray(len(text))
        for code in _CODE.finditer(text):
            in_code[code.start() : code.end()] = b"\1" * len(code[0])
        pieces: list[str] = []
        # Positions in `pieces` of the brackets that are open, and whether each open `<a>` went.
        brackets: list[int] = []
        anchors: list[bool] = []
        end = 0
        for token in _TOKEN.finditer(text):
            pieces.append(text[end : token.start()])
            piece, end = token[0], token.end()
            path, is_code = self._path(token), in_code[token.start()]
            # Code is the author's. Even there a page's path goes, in case it is no code after all.
            goes = self._sight.hides_page(path) or (not is_code and self._hides(path))
            if token["open"] and not is_code:
                brackets.append(len(pieces))
            elif token["close"]:
                start = brackets.pop() if brackets and not is_code else len(pieces)
                if goes:
                    opening, *label = pieces[start:] or [""]
                    del pieces[start:]
                    piece = _own_words("".join(label))
                    piece = self._image(plain_text(piece), path) if opening == "![" else piece
            elif token["open_tag"]:
                anchors.append(goes)
                piece = "" if goes else piece
            elif token["close_tag"]:
                piece = "" if anchors and anchors.pop() else piece
            elif goes and token["name"]:
                piece = _own_words(token["label"] or "") or posixpath.basename(token["name"])
            elif goes:
                piece = self._image(html.unescape(token["alt"] or ""), path)
            pieces.append(piece)
        return "".join([*pieces, text[end:]])

    def _without_rows(self, text: str) -> str:
        """A person may have moved a row out of Related, or typed into it."""
        start, end = self._related_section(text)

        def row(item: re.Match[str]) -> str:
            is_row = start <= item.start() < end or item[0].rstrip().endswith(self._reasons)
            leads_out = any(map(self._sight.hides_page, self._paths(item[0])))
            return "" if is_row and leads_out else item[0]

        text = _ITEM.sub(row, text)
        start, end = self._related_section(text)
        if start == end:
            return text
        blocks = [block.strip("\n") for block in text[start:end].split("\n\n") if block.strip()]
        if blocks[-1:] == [phrase("Linked from:", self._language)]:
            blocks.pop()
        rows = "\n\n".join(blocks) or phrase("No related pages yet.", self._language)
        return f"{text[:start]}\n{rows}\n{text[end:]}"

    def _related_section(self, text: str) -> tuple[int, int]:
        """What lies under its heading. It is sought from the end, as code may look alike."""
        for language in (self._language, *get_args(Language)):
            heading = f"\n## {phrase(layout.RELATED, language)}\n"
            if (found := text.rfind(heading)) >= 0:
                start = found + len(heading)
                end = text.find("\n## ", start - 1)
                return start, max(start, end) if end >= 0 else len(text)
        return 0, 0

    def _hides(self, path: str) -> bool:
        """The page names its own sources anyway, a filed answer's note among them."""
        is_other = path and original_path(path) not in self._card.sources
        return bool(is_other) and self._sight.hides_file(path)

    def _paths(self, text: str) -> Iterator[str]:
        return map(self._path, _TOKEN.finditer(text))

    def _path(self, token: re.Match[str]) -> str:
        """From the project. Empty unless it is a link to a file."""
        if name := (token["name"] or "").strip():
            # The build writes a whole path, without the ending of Markdown.
            page = name if name.endswith(".md") else f"{name}.md"
            if self._sight.is_source(page) or name.startswith(f"{WIKI_FOLDER}/"):
                return page
            return name if "/" in name or self._sight.is_source(name) else ""
        url = (token["url"] or "").strip("<>") or html.unescape(token["href"] or token["src"] or "")
        if not url or names_no_file(url):
            return ""
        return linked_path(self._card.path, url)

    def _image(self, words: str, path: str) -> str:
        text = phrase("image: {words}", self._language, words=words or posixpath.basename(path))
        return f"*({escape(text)})*".replace("|", "\\|")


def _own_words(label: str) -> str:
    """A block reference shows words of the page that it leads to."""
    return UNKNOWN_WORDS if label.startswith(BORROWED) else label
