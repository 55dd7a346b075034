"""The names that a file of code gives to things, and the words that it uses."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from wiki_build.ingest.parsing.code.definitions import Definition, owner_of
from wiki_build.ingest.parsing.code.languages import Language, field_text, is_a, text_of

# What the grammars call a node that gives a name, and the fields that lead from there to the name.
_DEFINES = re.compile(
    r"(.*_)?(definition|declaration|declarator|item|spec|signature|parameter|variant|constant|def"
    r"|enumerator|assignment(_expression|_pattern)?|method|class|module|pair|elem|type_alias)"
    r"|(struct|class|enum|union|export)_specifier|aliased_import|use_as_clause"
)
_FIELDS = ("alias", "name", "declarator", "left", "pattern", "key", "property", "attribute")
_LISTS_NAMES = re.compile(r"(.*_)?parameters|typed_parameter|object_pattern|enum_body")
_VARIABLE = re.compile(r"assignment.*|(.*_)?(declarat(or|ion)|spec)")
_STRING = re.compile(r"(.*_)?string(_literal)?")
_CONSTRUCTORS = ("__init__", "constructor", "initialize")
_NAME = re.compile(r"[^\W\d]\w{2,79}")
_OPTION = re.compile(r"(?<![\w-])--[a-z][a-zA-Z\d]*(?:-[a-z\d]+)*")
# A string of this form is the name of a setting, or of a variable in the environment.
_KEY = re.compile(r"[a-z]+([_-][a-z]+)+|[A-Z]+(_[A-Z\d]+)+")
_HOLDS_OPTIONS = re.compile(r"(\w+\.)?(opts|options|config|settings)")
_DECLARES_FLAG = re.compile(r"(?i)flags?(\(\))?\.\w+$|\.long$")
_TYPE_IN_COMMENT = re.compile(r"@(?:typedef +\{.*\}|callback) +(\w+)")
_SETTING = re.compile(r"""(?m)^[ \t-]*["']?([^\W\d][\w-]{2,79})["']?[ \t]*[:=]""")
_IN_LINES = {
    **dict.fromkeys(("toml", "yaml", "json"), _SETTING),
    "shell": re.compile(
        r"(?m)(?:^(?:export )?|\$\{)([A-Z][A-Z\d_]{2,79})(?:=|:-)|(--[a-z][\w-]*)(?=[=*]*[|)])"
    ),
    "sql": re.compile(r"(?m)^[ \t]+[`\"]?([a-z]\w{2,79})[`\"]? +[A-Z]"),
}


def defined_in(root: Node, language: Language) -> tuple[str, ...]:
    """In the order of the text. A member or a parameter is `owner.name`, and an option `--name`."""
    found: dict[str, None] = {}
    pending = [(root, "", False)]
    while pending:
        node, owner, is_local = pending.pop()
        if _is_prose(node) or _is_import(node):
            found |= dict.fromkeys(_TYPE_IN_COMMENT.findall(text_of(node)))
            continue
        if _STRING.fullmatch(node.type):
            found |= dict.fromkeys(_in_string(node, owner))
            continue
        # A declaration and its declarator give the same name.
        if (name := _given_name(node, is_local)) and name != owner:
            owner = owner_of(node, name) or owner
            found[f"{owner}.{name}" if owner else name] = None
        if node.type == "impl_item":
            owner = owner_of(node, field_text(node, "type"))
        elif (
            name and name not in _CONSTRUCTORS and (not is_local or is_a(node, language.functions))
        ):
            owner = name
        is_function = is_a(node, language.functions) or node.type.endswith("function")
        body = node.child_by_field_name("body") if is_function else None
        pending += ((each, owner, is_local or each == body) for each in node.named_children[::-1])
    return tuple(found)


def defined_in_lines(lines: Sequence[str], language: str, file: Definition) -> tuple[str, ...]:
    """For what has no grammar: keys, functions and tables."""
    names = [each.name for each in file.members if _NAME.fullmatch(each.name)]
    names += (
        found[found.lastindex or 0] for found in _IN_LINES[language].finditer("\n".join(lines))
    )
    return tuple(dict.fromkeys(names))


def comments_and_words(text: str, language: Language) -> tuple[str, set[str]]:
    """The text with nothing but its comments, each on its own lines; and the words of the rest."""
    if not language.grammar:
        comment = re.compile(r"(?m)^[ \t]*(?:#|--\s|//).*")
        kept = (line if comment.match(line) else "" for line in text.split("\n"))
        return "\n".join(kept), set(re.findall(r"[\w-]+", comment.sub("", text)))
    rows, used = [""] * (text.count("\n") + 1), set[str]()
    pending = [language.parser.parse(text.encode(errors="replace")).root_node]
    while pending:
        if _is_prose(node := pending.pop()):
            for row, line in enumerate(text_of(node).split("\n"), node.start_point[0]):
                rows[row] += line
        elif node.named_child_count:
            pending += node.named_children
        # A message that speaks of a name does not use it.
        elif " " not in (word := text_of(node)):
            used.update(re.findall(r"[\w-]+", word))
    return "\n".join(rows), used


def _is_prose(node: Node) -> bool:
    holder = node.parent if node.type == "string" else None
    is_docstring = holder is not None and holder.type in ("expression_statement", "block", "module")
    return is_docstring or node.type.endswith("comment")


def _is_import(node: Node) -> bool:
    return node.type == "variable_declarator" and field_text(node, "value").startswith("require(")


def _given_name(node: Node, is_local: bool) -> str:
    named: Node | None = None
    if node.type.endswith(("identifier", "identifier_pattern")):
        is_listed = node.parent and _LISTS_NAMES.fullmatch(node.parent.type)
        named = node if is_listed and not (is_local and node.type == "identifier") else None
    elif node.type == "member_expression" and _HOLDS_OPTIONS.fullmatch(field_text(node, "object")):
        named = _inner(node)
    elif _DEFINES.fullmatch(node.type):
        named = _inner(node)
        is_variable = _VARIABLE.fullmatch(node.type) and not node.child_by_field_name("body")
        if is_local and is_variable and not (named and is_a(named, "attribute member_expression")):
            return ""
        # As in `self.size = 0`, or `int *size(void)`.
        while named and named.named_child_count:
            named = _inner(named)
    name = text_of(named)
    return name if _NAME.fullmatch(name) and name not in ("self", "cls") else ""


def _inner(node: Node) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, _FIELDS)), None)


def _in_string(node: Node, owner: str) -> Iterator[str]:
    text, holder = text_of(node).strip("\"'`"), node.parent
    # A list of options is a command line for another program.
    if text.startswith("-") and holder and holder.type != "list":
        yield from _OPTION.findall(text)
    elif holder and holder.parent and _DECLARES_FLAG.search(field_text(holder.parent, "function")):
        first = next(each for each in holder.named_children if _STRING.fullmatch(each.type))
        yield from _OPTION.findall(f"--{text}") if node == first else ()
    # In this function, a module of Python answers to names that it does not define.
    elif _KEY.fullmatch(text) or (owner == "__getattr__" and _NAME.fullmatch(text)):
        yield text
