"""A site's Markdown without its template tags or MDX's JavaScript, as the site's reader sees it.

The tags are Liquid's, Jinja's or Hugo's. A site defines tags of its own, so most are known only by
the form of their arguments.
"""

import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

import yaml
from markdown_it import MarkdownIt

from wiki_build.ingest.parsing.draft import Omission, Span, indentation_between, spliced
from wiki_build.ingest.parsing.syntax import MDX_PARSER, CodeMap, is_in_formula
from wiki_build.text.front_matter import string_of
from wiki_build.text.language import one_line
from wiki_build.text.markup import backticks_around, code_span, escape
from wiki_build.text.sentences import line_after, line_before

_TAG = (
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
_LEFT_OUT = "a template's tag"
_IN_ADDRESS = r"""[^\s(){"'<>]*"""
_ANY_TAG = rf"{_TAG}|\{{\{{[^{{}}\n]{{1,300}}\}}\}}"
_MARKUP = (
    r"""(?:\]\([ \t]*<?|^ {0,3}\[(?!\^)[^\]\n]+\]:[ \t]*|\b(?:href|src)=["'])"""
    rf"(?P<address>{_IN_ADDRESS}(?:(?:{_ANY_TAG}){_IN_ADDRESS})+)|(?P<tag>{_TAG})"
    # Kramdown's attributes, which Jekyll's pages have.
    r"""|(?P<attributes>(?:^[*1]\.? .*\n(?=\{: ?toc))?\{: ?(?:[.#:]|toc|\w+=["'])[^{}\n]*\})"""
)
_MARKDOWN = re.compile(r"^(?::::|```)\w*|[*`\\]|^!?\[(?=.*\]\(<)|\]\(<.*?>\)")
_CONDITIONS = ("if", "unless", "ifversion", "case")
_BRANCHES = ("else", "elsif", "elif", "elseif", "when")
_BLOCKS = (*_CONDITIONS, "for", "tablerow", "block", "macro", "filter", "with", "call", "capture")
_COMMANDS = ("assign", "set", "import", "from", "extends", "load", "break", "continue", "liquid")
_VERBATIM = ("raw", "verbatim")
_SITE_KEYS = ("layout", "permalink", "redirect_from", "weight", "eleventynavigation")
_ENGINE = re.compile(
    r"\bLiquid\b(?! [a-z]+ing)|(?i:\b(?:jinja|nunjucks|twig\b|handlebars|shortcode|vue\b|ansible"
    r"|templat(?:e|ing) (?:tag|language|engine|syntax)|django templat)|模板(?:语法|引擎|标签))"
)
_KIND = r"\b(?:tag|syntax|filter|expression|placeholder|variable|statement)\b|标签|语法|变量"
_SUBJECT = re.compile(rf"(?i)\b(?:templat|loop|render|tags\b|shortcode|liquid)|模板|{_KIND}")
_NAMED = re.compile(rf"(?i)(?:{_KIND}) ?\0|\0 ?(?:{_KIND}|tags\b|shortcode)")
_JEKYLL, _MKDOCS = ("_config.yml", "_config.yaml"), ("mkdocs.yml", "mkdocs.yaml")
_HUGO = ("hugo.toml", "hugo.yaml", "config.toml", "config.yaml")
_DATA_ENDINGS = (".yml", ".yaml", ".json")
_SITE_VARIABLE = re.compile(r"""\{\{(?:[<%]\s*param\s+["']?|-?\s*)(\.?[A-Za-z_][\w.-]*)""")

_JAVASCRIPT = (
    r"(?P<statement>^(?:import\s+(?:[\"'{*]|[\w$]+(?:\s*,|\s+from\s+[\"']))"
    r"|export\s+(?:[{*]|(?:const|let|var|default|function|async|class)\b)))"
    r"|(?P<comment>\{\s*/\*|\{(?:\s*+//.*)++\s*\})|(?P<space>\{(?:' '|\" \")\})|(?P<fragment></?>)"
    r"|<(?P<closing>/?)(?P<name>[A-Za-z][\w.-]*)(?=[\s/>])"
)
_JS_TOKEN = re.compile(
    r""""(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`|[{}()\[\]]|\n[ \t]*\n"""
)
_PROPERTY = re.compile(
    r"""\s*(?:(?P<end>/?>)|(?:[\w:-]+\s*=\s*)?(?P<brace>\{)"""
    r"""|[\w:-]+(?:\s*=\s*(?:"[^"]*"|'[^']*'))?)"""
)
_JS_STRING = re.compile(r"""\{(?:"[^"\\\n]*"|'[^'\\\n]*')\}""")
_COMMENT_END = re.compile(r"\*/\s*\}")
# A bracket that is not closed within so much never is.
_LONGEST_CODE = 100_000


class _Argument(NamedTuple):
    key: str
    value: str
    is_quoted: bool


class TemplateTag:
    def __init__(self, source: str) -> None:
        self.is_hugo = source.startswith(("{{<", "{{%"))
        inner = source[3:-3] if self.is_hugo else source[2:-2]
        self.inner = inner = inner.strip("-+ \t\n").removesuffix(" /")
        # Such as `{{ name }}`, but not a call such as `{{ figure("a.png") }}`.
        self.is_output = source[1] == "{" and not self.is_hugo and not re.match(r"[\w.]+\(", inner)
        name, rest = _PARTS.findall(inner)[0]
        self.name, self.rest = "" if self.is_output else name.replace(" ", "").lower(), rest.strip()
        ending = re.fullmatch(r"/(.+)" if self.is_hugo else r"end_?(.*)", self.name)
        # The name of the tag that it ends, if it does.
        self.closes = (ending[1] or "?") if ending else ""
        self._arguments = [
            _Argument(
                (each["key"] or "").lower(), each["bare"] or each["quoted"], bool(each["mark"])
            )
            for each in _ARGUMENT.finditer(inner if self.is_output else self.rest)
        ]
        self._values = [argument.value for argument in self._arguments]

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
        return next(filter(_CALLOUTS.fullmatch, (*self._values, self.name)), "")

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
        *owners, name = (self._values[0] if self._values else self.name).split(".")
        words = re.sub(r"[\W_]+", " ", f"site {name}" if owners == ["site"] else name)
        return escape(f"[{words.strip()}]")

    def address(self, variables: Mapping[str, str]) -> str | None:
        """What it gives as a part of a link's address, if that is known."""
        first = self._values[0] if self._values else self.name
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
        values, words = self._values, " · ".join(dict.fromkeys(self._words()))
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
        unnamed = " ".join(value for key, value, _ in self._arguments if not key)
        said = unnamed or "".join(values[:1])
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


def tags_in(text: str, parser: MarkdownIt, fields: Mapping[str, str]) -> list[Omission]:
    """`fields` are the values in its front matter and its site's settings."""
    if not re.search(r"\{[{%:]", text):
        return []
    return list(_Template(text, parser, fields).omissions())


def without_tags(text: str, fields: Mapping[str, str]) -> str:
    """Of a title or of HTML, where what stands for a tag must be no Markdown."""
    tags = sorted(tags_in(text, MDX_PARSER, fields))
    return spliced(text, (tag._replace(new=_MARKDOWN.sub("", tag.new)) for tag in tags))


class _Template:
    def __init__(self, text: str, parser: MarkdownIt, fields: Mapping[str, str]) -> None:
        self._text, self._variables = text, dict(fields)
        self._has_front_matter = bool(fields)
        # Within a pair of tags, indentation makes no code.
        self._code = CodeMap(text, parser)
        self._found = list(self._search(CodeMap(text, MDX_PARSER)))
        tags = [(found, TemplateTag(found["tag"])) for found in self._found if found["tag"]]
        self._closers = _pairs(tags)
        self._paired = {*self._closers, *(closer.start() for closer in self._closers.values())}
        self._tags = {found.start(): tag for found, tag in tags}
        self._has_tags = any(tag.is_of_a_site for _, tag in tags)
        has_raw = any(self._tags[start].name in _VERBATIM for start in self._closers)
        self._is_surely_a_site = has_raw or "{{</*" in text or any(k in fields for k in _SITE_KEYS)
        headings = " ".join([fields.get("title", ""), *re.findall(r"(?m)^#+ .*", text)])
        is_named = _ENGINE.search(headings if fields else text)
        self._is_about_tags = bool(is_named) and not self._is_surely_a_site

    def _search(self, code: CodeMap) -> Iterator[re.Match[str]]:
        position = 0
        while found := code.search(_MARKUP, position):
            position = found.end()
            if not is_in_formula(self._text, found.start()):
                yield found
            name = TemplateTag(found["tag"]).name if found["tag"] else ""
            if name in (*_VERBATIM, *CODE_TAGS):
                # What it holds is no Markdown, or has no tags.
                closer = re.compile(rf"\{{\{{?[%<]-? *(?:end|/){name}\b")
                if end := closer.search(self._text, position):
                    position = end.start()

    def omissions(self) -> Iterator[Omission]:
        within = 0
        for found in self._found:
            start, end = found.span()
            if self._code.block_at(start) and start > within:
                continue
            if found["address"]:
                yield from self._address(found)
            elif found["attributes"]:
                yield from [Omission(start, end, _LEFT_OUT)] * self._has_front_matter
            elif closer := self._closers.get(start):
                if not (self._is_mentioned(found) or self._is_mentioned(closer)):
                    within = max(within, closer.end())
                    yield from self._pair(found, closer)
            elif start not in self._paired and not self._is_mentioned(found):
                yield from self._single(found, is_within=start < within)

    def _address(self, found: re.Match[str]) -> Iterator[Omission]:
        pieces = re.split(f"({_ANY_TAG})", found["address"])
        tags = list(map(TemplateTag, pieces[1::2]))
        values = [tag.address(self._variables) for tag in tags]
        if None not in values:
            pieces[1::2] = map(str, values)
            address = re.sub(r"(?<!:)//+", "/", "".join(pieces))
            address = re.sub(r"[\s()]", lambda special: quote(special[0]), address)
            yield Omission(*found.span("address"), new=address)
        elif self._has_tags or any(tag.is_of_a_site for tag in tags):
            # With a hole in it, it leads nowhere, and the build says so.
            address = re.sub(r"""[\s()"'<>]""", "", found["address"])
            yield Omission(*found.span("address"), new=re.sub(r"^\w+://", "", address))

    def _pair(self, opener: re.Match[str], closer: re.Match[str]) -> Iterator[Omission]:
        tag, content = self._tags[opener.start()], self._text[opener.end() : closer.start()]
        is_alone = self._is_alone(opener) and self._is_alone(closer)
        if tag.name in CODE_TAGS and not content.lstrip().startswith(("```", "~~~")):
            fence = backticks_around(content, 3 if is_alone else 1)
            yield Omission(*opener.span(), new=fence + tag.code_label * is_alone)
            for raw in re.finditer(r"\{%-? *(?:end)?raw *-?%\}", content):
                yield Omission(opener.end() + raw.start(), opener.end() + raw.end())
            yield Omission(*closer.span(), new=fence)
        elif tag.name in (*_BLOCKS, *_VERBATIM):
            inner = (t for at, t in self._tags.items() if opener.end() <= at < closer.start())
            is_condition = tag.name in ("if", "ifversion")
            has_branches = is_condition and any(each.name in _BRANCHES for each in inner)
            yield self._branch(opener) if has_branches and is_alone else self._gone(opener)
            yield self._gone(closer)
        elif is_alone:
            title = tag.shown(needs_words=False)
            is_box = bool(title or tag.callout)
            kind = tag.callout or re.sub(r"\W", "-", tag.name)
            yield Omission(*opener.span(), new=f":::{kind} {title}" * is_box)
            yield from indentation_between(self._text, opener.span(), closer.start())
            yield Omission(*closer.span(), new=":::" * is_box)
        else:
            title = tag.shown(needs_words=False) or tag.callout.capitalize()
            yield Omission(*opener.span(), new=f"**{title}** · " if title else "")
            yield Omission(*closer.span())

    def _single(self, found: re.Match[str], *, is_within: bool) -> Iterator[Omission]:
        tag, is_alone = self._tags[found.start()], self._is_alone(found)
        if tag.inner.startswith("/*"):  # Hugo's way to show a tag.
            yield Omission(*found.span(), new=re.sub(r"/\*|\*/", "", found[0]))
        elif tag.is_variable:
            if value := tag.value(self._variables):
                yield Omission(*found.span(), new=value)
            elif self._has_tags and is_alone and tag.is_output:
                yield self._gone(found)
            elif self._has_tags:
                yield Omission(*found.span(), new=tag.blank())
        elif tag.name in _BRANCHES and is_within:
            yield self._branch(found) if is_alone else Omission(*found.span(), new=" / ")
        elif tag.name in _COMMANDS and (tag.rest or is_alone):
            if given := re.fullmatch(r"""(\w+) *= *(["'])([^"'\n]*)\2""", tag.rest):
                self._variables[given[1].lower()] = given[3]
            yield self._gone(found)
        elif tag.closes or tag.name in (*_BLOCKS, *_BRANCHES, *_VERBATIM, *_COMMANDS):
            # Half a pair would stop a site's build. The other half may be in code.
            yield from [self._gone(found)] * (is_alone and self._has_front_matter)
        elif tag.name:
            is_item = bool(re.search(r"\S", self._around(found)[0])) or self._is_in_text(found)
            new = tag.shown(needs_words=not is_alone or is_item)
            yield Omission(*found.span(), new=new) if new else self._gone(found)

    def _branch(self, found: re.Match[str]) -> Omission:
        """Without their conditions, branches would contradict each other."""
        if re.match(r"\s*(?:\||[-*+] |\d+[.)] )", self._text[found.end() : found.end() + 80]):
            return self._gone(found)  # A label would break the table or the list.
        condition = one_line(self._tags[found.start()].rest)
        label = f"*If* {code_span(condition)}:" if condition else "*Else:*"
        return Omission(*found.span(), new=label)

    def _gone(self, found: re.Match[str]) -> Omission:
        return Omission(*found.span(), _LEFT_OUT * self._is_alone(found))

    def _around(self, found: re.Match[str]) -> tuple[str, str]:
        """What else its line has, other tags aside."""
        before = line_before(self._text, found.start(), 500)
        after = line_after(self._text, found.end(), 500)
        return re.sub(r"\{%.*?%\}", "", before), re.sub(r"\{%.*?%\}", "", after)

    def _is_alone(self, found: re.Match[str]) -> bool:
        return not "".join(self._around(found)).strip(" \t>")

    def _is_in_text(self, found: re.Match[str]) -> bool:
        """Whether its line goes on from the one before, as where a paragraph is wrapped."""
        before = self._text[max(0, found.start() - 200) : found.start()]
        return bool(re.search(r"\S *\n[ \t]*\Z", before)) and bool(TemplateTag(found[0]).rest)

    def _is_mentioned(self, found: re.Match[str]) -> bool:
        """Whether the prose is about it, so that it has to stay."""
        if self._is_surely_a_site:
            return False
        line = "\0".join(self._around(found))
        if self._is_about_tags or _NAMED.search(line):
            return True
        if self._has_front_matter:
            return bool(_ENGINE.search(line)) and not self._tags[found.start()].is_hugo
        return bool(_SUBJECT.search(line))


def _pairs(tags: list[tuple[re.Match[str], TemplateTag]]) -> dict[int, re.Match[str]]:
    """The closing tags, by where those that they close begin."""
    closers: dict[int, re.Match[str]] = {}
    opened: dict[str, list[int]] = {}
    for found, tag in tags:
        if not tag.closes:
            name = "if" if tag.name == "ifversion" else tag.name
            opened.setdefault(name, []).append(found.start())
        elif opened.get(tag.closes):
            closers[opened[tag.closes].pop()] = found
    return closers


# The values that a page takes from its site's settings and data, as in `{{ site.title }}`.


def holds_site_values(path: str) -> bool:
    folder, name = posixpath.split(path)
    is_data = posixpath.basename(folder) == "_data" and name.endswith(_DATA_ENDINGS)
    return is_data or name in (*_JEKYLL, *_MKDOCS, *_HUGO)


def site_values(path: str, text: str, text_of: Callable[[str], str | None]) -> dict[str, str]:
    """Those that the text names, each from the nearest file above it that has one."""
    values: dict[str, str] = {}
    parts = path.split("/")
    for name in sorted(set(_SITE_VARIABLE.findall(text))):
        found = (
            _value(text_of(posixpath.join(*parts[:depth], file)) or "", file, keys)
            for depth in reversed(range(len(parts)))
            for file, keys in _places(name.strip(".").split("."))
        )
        if value := next(filter(None, found), ""):
            values[name.lower()] = value
    return values


def _places(names: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each file that may have it, with the keys that lead to it there."""
    owner, *rest = names
    if owner.lower() == "site":
        yield from ((file, rest) for file in (*_JEKYLL, *_HUGO))
    yield from ((file, rest if owner == "config" else ["extra", *names]) for file in _MKDOCS)
    yield from ((file, ["params", *names]) for file in _HUGO)
    data = names[2:] if names[:2] == ["site", "data"] else names
    yield from ((f"_data/{data[0]}{ending}", data[1:]) for ending in _DATA_ENDINGS if data)


def _value(text: str, file: str, keys: list[str]) -> str:
    found = _parsed(text, file.endswith(".toml")) if text else None
    for key in keys:
        entries = found.items() if isinstance(found, dict) else ()
        found = next((value for name, value in entries if name.lower() == key.lower()), None)
    return string_of(str(found) if isinstance(found, int | float) else found)


@lru_cache(maxsize=32)
def _parsed(text: str, is_toml: bool) -> object:
    with suppress(yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError):
        return tomllib.loads(text) if is_toml else yaml.load(text.expandtabs(2), yaml.BaseLoader)
    return None


# The JavaScript in MDX. Without it, components are read as other tags are.


def javascript_in(text: str) -> list[Omission]:
    code, position = CodeMap(text, MDX_PARSER), 0
    omissions: list[Omission] = []
    opened: list[tuple[str, Span]] = []
    while found := code.search(_JAVASCRIPT, position):
        start, position = found.span()
        if found["statement"]:
            if not line_before(text, max(0, start - 1)).strip():
                position = _end_of_code(text, start, is_statement=True) or position
                omissions.append(Omission(start, position, "an import or export"))
        elif found["comment"] and found[0].endswith("}"):
            omissions.append(Omission(start, position, "a comment"))
        elif found["comment"]:
            if closer := _COMMENT_END.search(text, position):
                position = closer.end()
                omissions.append(Omission(start, position, "a comment"))
        elif found["space"]:
            omissions += Omission(start, start + 2), Omission(position - 2, position)
        elif found["fragment"]:
            omissions.append(Omission(start, position))
        elif rest := _rest_of_tag(text, position):
            position = rest[0]
            omissions += rest[1]
            if found["closing"]:
                omissions += _indentation(text, opened, found["name"], start)
            elif not text.endswith("/>", 0, position):
                opened.append((found["name"], (start, position)))
    return omissions


def _end_of_code(text: str, start: int, *, is_statement: bool) -> int | None:
    """A statement ends at an empty line outside brackets, and an expression with its brace."""
    depth, first_gap = 0, None
    for token in _JS_TOKEN.finditer(text, start, start + _LONGEST_CODE):
        depth += (token[0] in "{([") - (token[0] in "})]")
        if token[0][0] == "\n":
            first_gap = first_gap or token.start()
            if is_statement and depth <= 0:
                return token.start()
        elif not is_statement and not depth:
            return token.end()
    if not is_statement:
        return None
    return first_gap if depth and first_gap else len(text.rstrip())


def _rest_of_tag(text: str, position: int) -> tuple[int, list[Omission]] | None:
    """Where it ends, and what must go for it to be HTML."""
    omissions: list[Omission] = []
    while (found := _PROPERTY.match(text, position)) and not found["end"]:
        position = found.end()
        if not found["brace"]:
            continue
        if string := _JS_STRING.match(text, position - 1):
            position = string.end()
            omissions += [Omission(brace, brace + 1) for brace in (string.start(), position - 1)]
        elif end := _end_of_code(text, position - 1, is_statement=False):
            position = end
            omissions.append(Omission(found.start(), end))
        else:
            return None
    if found is None:
        return None
    # On a line of its own, the bracket would begin a quote.
    return found.end(), [*omissions, Omission(found.start(), found.start("end"))]


def _indentation(
    text: str, opened: list[tuple[str, Span]], name: str, at: int
) -> Iterator[Omission]:
    """Of what the closing tag at `at` ends. Those that were opened since are closed with it."""
    if places := [place for place, (other, _) in enumerate(opened) if other == name]:
        yield from indentation_between(text, opened[places[-1]][1], at)
        del opened[places[-1] :]
