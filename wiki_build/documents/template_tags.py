"""One tag of Liquid, Jinja or Hugo, and what a site would show for it.

A site defines tags of its own, so most are known only by the form of their arguments.
"""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from wiki_build.text.language import one_line
from wiki_build.text.markup import escape

TAG = (
    r"\{%(?:(?!\{%|\n\n)(?s:.)){1,3000}?%\}"
    r"|\{\{[<%](?:(?!\{\{|\n\n)(?s:.)){1,3000}?[>%]\}\}"
    r"|(?<![$\w^}{])\{\{[^{}\n]{1,300}\}\}|(?<=[^\x00-\x7f}])\{\{[^{}\n]{1,300}\}\}"
    r"|(?<=[\w}])\{\{ [^{}\n]{1,300}\}\}"
)
CODE_TAGS = ("highlight", "code", "codeblock", "code-block", "code-toggle", "mermaid")
_PARTS = re.compile(r"(/? *[\w./-]*)(.*)", re.DOTALL)
_ARGUMENT = re.compile(
    r"""(?:(?P<key>[\w-]+)\s*(?:=|:(?!//))\s*)?"""
    r"""(?:(?P<mark>["'`])(?P<quoted>(?: "\w[^"]*+"(?=.*")|.)*?)(?P=mark)(?=[\s,)|]|$)"""
    r"""|(?P<bare>[^\s,()|]+))""",
    re.DOTALL,
)
_VARIABLE = re.compile(r"""(?:\.?[A-Za-z_][\w.\[\]'"-]*|"[^"]*"|'[^']*')\s*(?:\|.*)?""")
_OWNER = re.compile(r"^\.?(?:page\.meta|page|params?|this)\.", re.IGNORECASE)
_OF_A_SITE = re.compile(r"""\.?(?:site|page|config|include|params|extra)[.\[]|["'].*\|""", re.I)
_SITE_ROOT = re.compile(r"(?:site\.|config\.)?(?:site_?|base_?|root_?)?url|base|root|path_?prefix")
_LINKS = ("link", "post_url", "post_link", "page", "url", "ref", "relref", "static", "asset_path")
_INCLUDES = re.compile(r"include.*|render|partial|readfile")
_IMAGE = re.compile(r"\S+\.(?:png|jpe?g|gif|svg|webp|avif)", re.IGNORECASE)
_SHOWN = re.compile(
    r"(?:.*[_-])?(?:title|caption|alt|text|content|label|name|summary|header|heading|description"
    r"|body|message|author|attr|version|note|warning|tip)"
)
_LAYOUT = re.compile(r"class|style|sizes|width|height|icon|id|target|rel")
_CALLOUTS = re.compile(
    r"note|notice|tip|hint|info|alert|warning|caution|danger|important|callout|admonition|details"
)


@dataclass(frozen=True)
class Tag:
    source: str

    @cached_property
    def inner(self) -> str:
        inner = self.source[2:-2]
        return (inner[1:-1] if self.is_hugo else inner).strip("-+ \t\n").removesuffix(" /")

    @property
    def is_hugo(self) -> bool:
        return self.source.startswith(("{{<", "{{%"))

    @property
    def is_output(self) -> bool:
        """Such as `{{ name }}`, but not a call such as `{{ figure("a.png") }}`."""
        return self.source[1] == "{" and not self.is_hugo and not re.match(r"[\w.]+\(", self.inner)

    @property
    def name(self) -> str:
        return "" if self.is_output else self._parts[0].replace(" ", "").lower()

    @property
    def closes(self) -> str:
        """The name of the tag that it ends, if it does."""
        found = re.fullmatch(r"/(.+)" if self.is_hugo else r"end_?(.*)", self.name)
        return found[1] or "?" if found else ""

    @property
    def rest(self) -> str:
        return self._parts[1].strip()

    @property
    def is_of_a_site(self) -> bool:
        """Whether it could hardly be a blank in a form letter."""
        return not self.is_output or bool(_OF_A_SITE.match(self.inner))

    @property
    def is_variable(self) -> bool:
        if self.is_output:
            return bool(_VARIABLE.fullmatch(self.inner))
        return self.name in ("param", "data") and bool(self._arguments)

    @property
    def callout(self) -> str:
        """Its kind, if it opens a box such as a warning."""
        names = (*(value for _, value, _ in self._arguments), self.name)
        return next(filter(_CALLOUTS.fullmatch, names), "")

    @property
    def code_label(self) -> str:
        """Of a block of code: its language, and the name of its file."""
        given = {key: value for key, value, _ in reversed(self._arguments)}
        language = given.get("lang") or given.get("language") or given.get("", "")
        name = given.get("file") or given.get("title") or given.get("filename")
        return one_line(f"{language or 'text'} {name}" if name else language).replace("`", "")

    def value(self, variables: Mapping[str, str]) -> str | None:
        """Of a variable, if it is known."""
        if not self._arguments:
            return None
        _, name, is_quoted = self._arguments[0]
        if is_quoted and self.is_output:
            return name
        return variables.get(_OWNER.sub("", name).lower()) or variables.get(name.lower())

    def blank(self) -> str:
        """In place of a value that only the running site has."""
        *owners, name = (self._arguments[0][1] if self._arguments else self.name).split(".")
        words = re.sub(r"[\W_]+", " ", f"site {name}" if owners == ["site"] else name)
        return escape(f"[{words.strip()}]")

    def address(self, variables: Mapping[str, str]) -> str | None:
        """What it gives as a part of a link's address, if that is known."""
        first = self._arguments[0][1] if self._arguments else self.name
        if self.is_variable or not self._arguments:
            return "/" if _SITE_ROOT.fullmatch(first.lower()) else self.value(variables)
        if "://" in first:
            return first
        if self.name.startswith("post_"):
            return posixpath.basename(first)
        if self.is_hugo:
            return re.sub(r"(?<=.)/(?=#|$)", "", first)
        return first if first.startswith((".", "/", "#")) else f"/{first}"

    def shown(self, *, needs_words: bool) -> str:
        """As Markdown. It `needs_words` in a sentence, which would have a hole otherwise."""
        values = [value for _, value, _ in self._arguments]
        words = " · ".join(dict.fromkeys(self._words()))
        if image := next(filter(_IMAGE.fullmatch, values), ""):
            named = {key: value for key, value, _ in self._arguments}
            alt = named.get("alt", "") if any(named) else next(reversed(self._words()), "")
            rest = " · ".join(w for w in self._words() if w != alt) if any(named) else ""
            return f"![{escape(alt)}](<{image}>) {rest}".rstrip()
        if self.name in _LINKS and (address := self.address({})):
            return f"[{words or escape(values[0])}](<{address}>)"
        for key, value, _ in self._arguments:
            if re.match("https?://", value) or key in ("href", "link", "url"):
                return f"[{words or escape(value)}](<{value}>)"
        if page := next((value for value in values if value.endswith((".md", ".markdown"))), ""):
            is_given_words = words and _INCLUDES.fullmatch(self.name)
            return words if is_given_words else f"[{words or escape(page)}](<{page}>)"
        if words or not needs_words or _INCLUDES.fullmatch(self.name):
            return words
        said = " ".join(value for key, value, _ in self._arguments if not key) or "".join(
            values[:1]
        )
        is_name = not said or re.match(r"[a-z]+[A-Z.]", self.rest)
        return self.blank() if is_name else escape(said)

    def _words(self) -> list[str]:
        """The arguments that are meant to be read, and are no names of files, styles or ids."""
        return [
            one_line(value)
            for key, value, is_quoted in self._arguments
            if is_quoted
            and not re.fullmatch(r"\S*(?:://\S+|\w\.[a-z]{2,8}|\w_\w+)|\.?/\S*|", value)
            if _SHOWN.fullmatch(key)
            or (not _LAYOUT.fullmatch(key) and re.search(r"\s|^[A-Z][a-z]|[^\x00-\x7f]", value))
        ]

    @cached_property
    def _parts(self) -> tuple[str, str]:
        found = _PARTS.match(self.inner)
        assert found
        return found[1], found[2]

    @cached_property
    def _arguments(self) -> list[tuple[str, str, bool]]:
        """Each with its key if it has one, and whether it is in quotes."""
        return [
            ((each["key"] or "").lower(), each["bare"] or each["quoted"], bool(each["mark"]))
            for each in _ARGUMENT.finditer(self.inner if self.is_output else self.rest)
        ]
