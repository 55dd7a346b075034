"""Check 2: the six fields are there and well formed, and the type matches the folder."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping

from checks.facts import Fact, equal, expect, present
from checks.reading.page import Page
from wiki_build.ledger.records import Failure
from wiki_build.settings import PageType

_TEXT, _LIST, _DATE = "text", "a list of texts", "a date, as in 2030-01-31"
_FORMS = {
    "title": _TEXT,
    "type": _TEXT,
    "tags": _LIST,
    "sources": _LIST,
    "created": _DATE,
    "updated": _DATE,
}
_FIX = "Correct the front matter, or run `wiki build`."


def field_facts(pages: Iterable[Page], types: Mapping[str, PageType]) -> Iterator[Fact]:
    for page in pages:
        reason = "the front matter is missing, or is not valid YAML."
        yield present(page.fields is not None, Failure(page.path, 1, reason, _FIX))
        if page.fields is not None:
            for name, form in _FORMS.items():
                yield _field_fact(page, name, page.fields.get(name), form)
            if isinstance(kind := page.fields.get("type"), str):
                yield from _type_facts(page, kind, types)


def _field_fact(page: Page, name: str, value: object, form: str) -> Fact:
    is_missing = value is None or (name == "sources" and not value)
    reason = f"the field `{name}` is {'missing or empty' if is_missing else f'not {form}'}."
    failure = Failure(page.path, page.field_line(name), reason, _FIX)
    if form == _DATE:
        return expect("date", str(value), failure)
    return equal("nothing" if is_missing else _form_of(value), form, failure)


def _form_of(value: object) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return _LIST
    return _TEXT if isinstance(value, str) and value else "something else"


def _type_facts(page: Page, kind: str, types: Mapping[str, PageType]) -> Iterator[Fact]:
    line = page.field_line("type")
    fix = f"Use one of {', '.join(types)}, or add it under [types] in wiki.toml."
    yield expect("known type", kind, Failure(page.path, line, f"no type is called `{kind}`.", fix))
    if kind in types and not (page.note and page.note.is_placed):
        folder = types[kind].folder
        reason = f"a page of type `{kind}` belongs in {folder}/."
        fix = "Correct the type, move the page back, or run `wiki build`."
        yield equal(posixpath.dirname(page.path), folder, Failure(page.path, line, reason, fix))
