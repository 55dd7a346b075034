"""What each directive becomes. One that is unknown keeps its name and its prose."""

import re
from urllib.parse import quote

from docutils import nodes
from docutils.parsers.rst import Directive
from docutils.statemachine import StringList

from wiki_build.readers.rst import kinds
from wiki_build.readers.rst.roles import document_link

_OPTION = re.compile(r":([\w-]+):(?:\s+|$)(.*)")


class Elsewhere(nodes.Element):  # type: ignore[misc]
    """Stands for text that only Sphinx could fetch. It may hold a link to the file."""


class Description(nodes.Element):  # type: ignore[misc]
    """Of a function, a class or the like, with its `signatures`."""


class AnyDirective(Directive):  # type: ignore[misc]
    """It takes its whole block as content, so that no argument or option can be an error."""

    has_content = True
    content: StringList

    def run(self) -> list[nodes.Node]:
        name = self.name.lower()
        argument, options = self._take_head()
        found = self._nodes(name, argument, options)
        if caption := options.get("caption") or options.get("title"):
            found.insert(0, nodes.caption("", "", *self._inline(caption)))
        return found

    def _take_head(self) -> tuple[str, dict[str, str]]:
        """Leaves the argument's further lines and the body in `content`."""
        gap = self.content_offset - self.lineno
        argument, options, key = "", {}, ""
        self.content = self.content[:]
        self.content.disconnect()
        if self.content and gap < 0:
            argument = self.content.pop(0)
        at = 0
        while gap <= 0 and at < len(self.content) and self.content[at].strip():
            if option := _OPTION.fullmatch(self.content[at]):
                key = option[1]
                options[key] = option[2]
            elif key and self.content[at].startswith(" "):
                options[key] += self.content[at]
            else:
                at += 1
                continue
            self.content.pop(at)
        self._further_lines = at
        return argument.strip(), options

    def _nodes(self, name: str, argument: str, options: dict[str, str]) -> list[nodes.Node]:
        text = "\n".join(self.content)
        if kinds.SETTINGS.fullmatch(name):
            return []
        if kinds.FROM_ELSEWHERE.fullmatch(name):
            return self._elsewhere(name, argument)
        if kinds.CODE.fullmatch(name):
            return [nodes.literal_block("", text, language=argument)]
        if kinds.OTHER_CODE.fullmatch(name):
            if not text.strip():
                return [Elsewhere(directive=name)]
            return [nodes.literal_block("", text, language=name * (name == "mermaid"))]
        if name == "parsed-literal":
            shown = self._inline(f"{argument}\n{text}")
            return [nodes.literal_block("", "".join(node.astext() for node in shown))]
        if name == "math":
            return [nodes.math_block("", f"{argument}\n{text}")]
        if name == "toctree":
            return self._toctree([argument, *self.content])
        if name in ("module", "py:module"):
            facts = [options.get("synopsis", ""), options.get("platform", "")]
            shown = self._inline(" Platform: ".join(facts).removesuffix(" Platform: "))
            return [*([nodes.paragraph("", "", *shown)] if shown else []), *self._body()]
        # To docutils alone, `class` names a style.
        is_style = name == "class" and not text.strip() and re.fullmatch(r"[a-z -]+", argument)
        if kinds.WRAPPERS.fullmatch(name) or is_style:
            return self._body()
        if name in ("only", "ifconfig"):
            return [nodes.caption("", f"Only for {argument}:"), *self._body()]
        if kinds.TITLED.fullmatch(name):
            title = nodes.rubric("", "", *self._inline(argument))
            if name in ("admonition", "topic", "sidebar"):
                return [nodes.block_quote("", title, *self._facts(options), *self._body())]
            return [title, *self._body()]
        if kinds.DESCRIPTIONS.fullmatch(name):
            return [self._description(name, argument, options)]
        return [self._labelled(name, argument, options)]

    def _elsewhere(self, name: str, argument: str) -> list[nodes.Node]:
        node = Elsewhere(directive=name)
        if name.endswith("include") and argument and not argument.startswith("<"):
            node += nodes.reference("", argument.rpartition("/")[2], refuri=quote(argument))
        has_prose = name.startswith("auto") and name != "autosummary"
        if has_prose and any(line.strip() for line in self.content):
            return [node, self._description(name, argument, {})]
        return [node]

    def _toctree(self, lines: list[str]) -> list[nodes.Node]:
        entries = [line.strip() for line in lines if line.strip() not in ("", "self")]
        patterns = [entry for entry in entries if "*" in entry and "<" not in entry]
        links = [document_link(entry) for entry in entries if entry not in patterns]
        items = [nodes.list_item("", nodes.paragraph("", "", link)) for link in links]
        unlisted = [Elsewhere(directive="toctree") for _ in patterns]
        return [nodes.bullet_list("", *items), *unlisted] if items else unlisted

    def _description(self, name: str, argument: str, options: dict[str, str]) -> nodes.Node:
        lines = [argument, *(self.content.pop(0) for _ in range(self._further_lines))]
        signatures = re.sub(r"\\\n\s*", "", "\n".join(lines)).strip().split("\n")
        if name.startswith("http:"):
            signatures[0] = f"{name[5:].upper()} {signatures[0]}"
        body = [*self._facts(options), *self._body()]
        return Description("", *body, signatures=signatures)

    def _labelled(self, name: str, argument: str, options: dict[str, str]) -> nodes.Node:
        label = kinds.LABELS.get(name) or name.replace("-", " ").capitalize()
        if opening := kinds.VERSIONS.get(name.replace("-", "")):
            version, _, argument = argument.partition(" ")
            label = f"{opening} {version}"
            if name == "deprecated-removed":
                removal, _, argument = argument.strip().partition(" ")
                label += f", removed in {removal}"
        if argument.strip():
            self.content.insert(0, argument.strip(), "source", self.content_offset)
        return nodes.block_quote("", *self._body(), *self._facts(options), label=label)

    def _facts(self, options: dict[str, str]) -> list[nodes.Node]:
        return [
            nodes.paragraph("", f"{key.capitalize()}: ", *self._inline(value))
            for key, value in options.items()
            if value and not kinds.LAYOUT_OPTIONS.fullmatch(key)
        ]

    def _inline(self, text: str) -> list[nodes.Node]:
        return list(self.state.inline_text(text, self.lineno)[0])

    def _body(self) -> list[nodes.Node]:
        holder = nodes.Element()
        self.state.nested_parse(self.content, self.content_offset, holder)
        return list(holder.children)
