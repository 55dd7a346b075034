"""Fills the marked sections of the reference pages from the code: `python docs/generate.py`."""

import ast
import inspect
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import click
import msgspec.inspect as types

from serve.declaring import Operation
from serve.operations import operations as table_of_operations
from wiki_build.answering.results import Answer, Citation, Excerpt, Step
from wiki_build.ingest.formats import FORMATS
from wiki_build.settings import Settings
from wiki_cli.main import cli

DOCS = Path(__file__).parent
_SECTION = re.compile(r"(?s)(<!-- generated: (\w+) -->\n).*?(<!-- end -->)")


def commands(
    group: click.Group = cli, parent: click.Context | None = None, name: str = "wiki"
) -> Iterator[str]:
    own = click.Context(group, parent, name)
    for name, command in sorted(group.commands.items()):
        if isinstance(command, click.Group):
            yield from commands(command, own, name)
            continue
        context = click.Context(command, own, name)
        arguments = command.collect_usage_pieces(context)[1:]
        yield f"### `{' '.join([context.command_path, *arguments])}`"
        # click keeps the lines of what follows a backspace.
        prose, _, example = inspect.cleandoc(command.help or "").partition("\b\n")
        yield " ".join(prose.split())
        yield example and f"```text\n{example}\n```"
        options = [each for each in command.params if isinstance(each, click.Option)]
        yield "\n".join(_option(each, context) for each in options if "--json" not in each.opts)


def _option(option: click.Option, context: click.Context) -> str:
    assert option.help, f"`{context.command_path} {option.opts[-1]}` has no help."
    usage = "/".join([*option.opts, *option.secondary_opts])
    if not option.is_flag:
        usage += " " + option.make_metavar(context).replace("INTEGER RANGE", "N")
    default = f" The default is {option.default}." if option.show_default else ""
    return f"- `{usage}`{' (repeatable)' * option.multiple}: {option.help}{default}"


def settings() -> Iterator[str]:
    top = types.type_info(Settings)
    assert isinstance(top, types.StructType)
    yield from _table("", top, {})


def _table(name: str, table: types.StructType, listed: dict[type, str]) -> Iterator[str]:
    """`listed` has the name under which each kind of table was first shown."""
    descriptions = _descriptions(table.cls)
    keys = [field for field in table.fields if field.name in descriptions]
    inner = [(field, _inner(field.type)) for field in table.fields if field not in keys]
    earlier = next((kind for kind in table.cls.__mro__ if kind in listed), None)
    listed.setdefault(table.cls, name)
    if keys:
        yield f"## `[{name}]`" if name else "## Above the first table"
        if earlier:
            yield f"It takes the keys of `[{listed[earlier]}]`."
            keys = [field for field in keys if field.name not in _descriptions(earlier)]
        else:
            yield " ".join((table.cls.__doc__ or "").split())
        yield "\n".join(_setting(field, descriptions[field.name]) for field in keys)
    for field, (suffix, each) in inner:
        yield from _table(f"{name}.{field.name}{suffix}".lstrip("."), each, listed)


def _inner(kind: types.Type) -> tuple[str, types.StructType]:
    """The table that a field holds, and what its name ends in."""
    if isinstance(kind, types.DictType):
        return ".NAME", _inner(kind.value_type)[1]
    if isinstance(kind, types.UnionType):
        return _inner(kind.types[0])
    assert isinstance(kind, types.StructType), f"A setting of the type {kind} has no docstring."
    return "", kind


def _descriptions(table: type) -> dict[str, str]:
    """The docstring under each field, which Python itself does not keep."""
    found = {}
    for kind in (kind for kind in table.__mro__ if kind.__module__.startswith("wiki_build")):
        (definition,) = ast.parse(inspect.getsource(kind)).body
        assert isinstance(definition, ast.ClassDef)
        for pair in itertools.pairwise(definition.body):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = " ".join(text.split())
    return found


def _setting(field: types.Field, description: str) -> str:
    has_default = isinstance(field.default, bool | int | float | str) and field.default != ""
    shown = f"{field.name} = {json.dumps(field.default)}" if has_default else field.name
    others = [f"`{json.dumps(each)}`" for each in _choices(field.type) if each != field.default]
    choices = f" ({'or ' * has_default}{', '.join(others)})" if others else ""
    return f"- `{shown}`{choices}: {description}"


def _choices(kind: types.Type) -> list[object]:
    if isinstance(kind, types.VarTupleType):
        return _choices(kind.item_type)
    if isinstance(kind, types.UnionType):
        return [choice for each in kind.types for choice in _choices(each)]
    return list(kind.values) if isinstance(kind, types.LiteralType) else []


def extensions() -> Iterator[str]:
    yield " ".join(f"`{extension}`" for extension in sorted(FORMATS))


def operations() -> Iterator[str]:
    for each in table_of_operations():
        parameters = [p.replace(annotation=p.empty) for p in each.signature.parameters.values()]
        yield f"### `{each.name}`"
        yield " ".join(each.description.partition("\n\n")[0].split())
        call = f"Python: `{each.name}{inspect.Signature(parameters)} -> {_type_name(each.result)}`"
        yield "\n".join(f"- {fact}" for fact in (call, *_facts(each)))


def _facts(operation: Operation) -> Iterator[str]:
    query = ", ".join(f"`{new}` for `{old}`" for old, new in operation.query_names.items())
    route = f"`{operation.method} {operation.path}`" + (f", with {query}" if query else "")
    yield f"HTTP: {route}." + (f" The list is under `{operation.key}`." if operation.key else "")
    if operation.tool:
        yield f"MCP: `{operation.tool_name}`{', among the rarer tools' * operation.tool.is_rare}."
    needs = ["may write"] * operation.writes + ["has all folders"] * operation.needs_all_folders
    if needs:
        yield f"It needs a token that {' and '.join(needs)}."


def _type_name(kind: type) -> str:
    return f"list[{get_args(kind)[0].__name__}]" if get_args(kind) else kind.__name__


def results() -> Iterator[str]:
    """What the operations return, and the parts of an answer."""
    returned = [(get_args(each.result) or [each.result])[0] for each in table_of_operations()]
    rows = []
    for kind in dict.fromkeys([Answer, Citation, Step, Excerpt, *returned]):
        record = types.type_info(kind)
        assert isinstance(record, types.DataclassType | types.StructType)
        rows.append(f"- `{kind.__name__}`: {', '.join(f'`{f.name}`' for f in record.fields)}.")
    yield "\n".join(sorted(rows))


_GENERATORS = {
    each.__name__: each for each in (commands, settings, extensions, operations, results)
}


def filled(page: str) -> str:
    def section(found: re.Match[str]) -> str:
        return "\n\n".join([found[1].rstrip(), *filter(None, _GENERATORS[found[2]]()), found[3]])

    return _SECTION.sub(section, page)


if __name__ == "__main__":
    for file in DOCS.glob("*.md"):
        file.write_text(filled(file.read_text("utf-8")), "utf-8")
