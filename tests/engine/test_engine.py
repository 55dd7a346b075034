"""The engine, on rules about words that have nothing to do with pages."""

import random
import sqlite3
import sys
from collections import Counter

import pytest

from wiki_build import hashing
from wiki_build.engine.database import Database
from wiki_build.engine.graph import Graph, drop_traces
from wiki_build.engine.rules import ONCE, RuleSet, Search
from wiki_build.store.ledger import open_ledger

RULES, RAN = RuleSet(), []
TEXT = RULES.input("text", "the text of {}")
SETTING = RULES.input("setting", "the setting {}")


@RULES.rule(TEXT, "the words of {}")
def words_of(db, item) -> list[str]:
    RAN.append(f"words:{item}")
    text = db.get(TEXT, item)
    return (text.lower() if db.maybe(SETTING, "lower") else text).split()


@RULES.index(TEXT, most=3)
def holders_of(db, item) -> dict[str, int]:
    return dict(Counter(db.get(words_of, item)))


@RULES.rule(TEXT, "the kin of {}", keeps="hash")
def kin_of(db, item) -> list[str]:
    RAN.append(f"kin:{item}")
    return sorted(
        {o for word in db.get(words_of, item) for o in db.find(holders_of, word)} - {item}
    )


@RULES.rule(TEXT, "the quotation in {}")
def quotation_of(db, item) -> list[str] | None:
    """A text that starts with @ and another's name quotes that."""
    RAN.append(f"quotation:{item}")
    first = "".join(db.get(words_of, item)[:1])
    return db.maybe(words_of, first[1:]) if first.startswith("@") else None


@RULES.index(TEXT)
def initials_of(db, item) -> dict[str, int]:
    return {word[0]: len(db.get(kin_of, item)) for word in db.get(words_of, item)}


@RULES.rule(initials_of)
def tally_of(db, initial) -> int:
    return sum(db.find(initials_of, initial).values())


@RULES.rule(ONCE, keeps="nothing")
def lengths_of(db, _) -> object:
    return {item: len(words) for item, words in db.all(words_of).items()}


def as_long(db, changed):
    lengths = db.peek(lengths_of)
    wanted = {lengths.get(item) for item in changed}
    return [(item, "another is as long now") for item in lengths if lengths[item] in wanted]


@RULES.rule(TEXT, search=Search((words_of,), as_long))
def twins_of(db, item) -> list[str]:
    lengths = db.peek(lengths_of)
    twins = sorted(other for other in lengths if lengths[other] == lengths[item])
    return [twin for twin in twins if db.get(words_of, twin) is not None]


class Project:
    def __init__(self, file):
        self.file, self.db = file, None

    def build(self, *states, settings={}, stays=False, commits=True):  # noqa: B006
        """Each state is provided in turn, as when replies come in between."""
        RAN.clear()
        with open_ledger(self.file, write=True) as ledger:
            db = self.db if stays and self.db else Database(RULES, ledger)
            db.begin(ledger)
            for texts in states:
                db.provide(SETTING, settings)
                db.provide(TEXT, texts)
                db.update()
            if commits:
                with ledger.transaction():
                    db.commit()
            self.db = db if db.end() else None
        return sorted(RAN)

    def stored(self):
        with open_ledger(self.file) as ledger:
            traces = {key: (t.inputs, t.digest) for key, t in ledger.traces.all().items()}
            results = {key: value for key, value in ledger.results.all().items() if key in traces}
        with sqlite3.connect(self.file) as connection:
            return traces, results, set(connection.execute("SELECT * FROM edges"))

    def why(self, key):
        with open_ledger(self.file) as ledger:
            return ledger.traces.get(key).reason, ledger.traces.get(key).causes


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "state/ledger.db")


TEXTS = {"a": "red clay", "b": "blue clay", "c": "green tea", "d": "@e"}


def test_only_readers_run_and_an_equal_result_stops_the_change(project):
    project.build(TEXTS)
    assert project.build(TEXTS) == []
    assert project.build(TEXTS | {"a": "red   clay"}) == ["words:a"]
    assert project.build(TEXTS | {"a": "red tea"}) == [
        *("kin:a", "kin:b", "kin:c", "quotation:a", "words:a")
    ]
    assert project.why("kin:c")[1] == ("the text of a changed",)
    assert project.why("quotation:a") == ("the words of a changed", ("the text of a changed",))


def test_what_is_absent_is_a_dependency_too(project):
    project.build(TEXTS)
    assert "quotation:d" in project.build(TEXTS | {"e": "Salt"})
    assert project.stored()[1]["quotation:d"] == b'["Salt"]'
    project.build(TEXTS | {"e": "Salt"}, settings={"lower": True})
    assert project.why("quotation:d")[1] == ("the setting lower is new",)
    project.build(TEXTS, settings={"lower": True})
    assert project.why("quotation:d")[1] == ("e was removed",)
    assert "quotation:d" not in project.stored()[1]


def test_a_key_that_too_many_hold_reaches_none_of_them(project):
    project.build(texts := dict.fromkeys("abcd", "the"))
    assert project.build(texts | {"e": "the"}) == ["kin:e", "quotation:e", "words:e"]


def test_what_comes_back_within_a_build_is_stored_as_it_was(project):
    project.build(TEXTS)
    before = project.why("words:a")
    assert project.build(TEXTS | {"a": "grey"}, TEXTS).count("words:a") == 2
    assert project.why("words:a") == before


def test_a_new_version_of_one_rule_runs_that_alone(project, monkeypatch):
    project.build(TEXTS)
    version = property(
        lambda rule: "2" if rule is quotation_of else hashing.module_version(__name__)
    )
    monkeypatch.setattr(type(quotation_of), "version", version)
    assert project.build(TEXTS) == [f"quotation:{item}" for item in TEXTS]
    assert project.why("quotation:a")[0] == "the code of wiki-build changed"


@pytest.mark.parametrize("damage", ["result", "trace", "all"])
def test_what_is_damaged_or_missing_is_derived_again(project, tmp_path, damage):
    project.build(TEXTS)
    with open_ledger(project.file, write=True) as ledger:
        if damage == "result":
            ledger.results.put({"words:b": b"[]", "holders:c": b"{"})
        elif damage == "trace":
            ledger.traces.delete(["holders:c"])
        else:
            drop_traces(ledger, ["words:a"])
    project.build(texts := TEXTS | {"a": "red tea"})
    (clean := Project(tmp_path / "clean/ledger.db")).build(texts)
    assert project.stored() == clean.stored()


def test_mistakes_in_the_rules_and_in_their_order_are_errors(project):
    rules = RuleSet()
    given = rules.input("given", "")

    @rules.rule(ONCE)
    def hen_of(db, _) -> int:
        return db.get(egg_of)

    @rules.rule(ONCE)
    def egg_of(db, _) -> int:
        return db.get(given) + db.get(hen_of)

    with open_ledger(project.file) as ledger:
        with pytest.raises(RuntimeError, match="given is read before it is provided"):
            Database(rules, ledger).get(hen_of)
        (db := Database(rules, ledger)).provide(given, {"": 1})
        with pytest.raises(RuntimeError, match=r"rules read each other: hen → .*egg → hen"):
            db.get(hen_of)
    with pytest.raises(ValueError, match="two inputs or rules are called hen"):
        rules.input("hen", "")


@pytest.mark.parametrize("seed", range(12))
def test_any_changes_end_as_a_first_build_would(project, tmp_path, seed):
    dice, texts = random.Random(seed), {}
    words = ["Red", "red", "clay", "cup", "tea", "tin", "@a", "@b", "@c"]

    def changed(texts):
        texts = {item: text for item, text in texts.items() if dice.random() > 0.12}
        new = dice.sample("abcdefg", dice.randrange(3))
        return texts | {item: " ".join(dice.choices(words, k=dice.randrange(4))) for item in new}

    for step in range(12):
        states = [texts := changed(texts) for _ in range(dice.choice([1, 1, 3]))]
        settings = {"lower": True} if dice.random() < 0.3 else {}
        if dice.random() < 0.2:
            project.build(changed(texts), stays=True, commits=False)
        project.build(*states, settings=settings, stays=dice.random() < 0.6)
        (clean := Project(tmp_path / f"{step}/ledger.db")).build(texts, settings=settings)
        traces, _, _ = project.stored()
        assert project.stored() == clean.stored()
        edges = {(read, key) for key, (reads, _) in traces.items() for read in reads}
        with open_ledger(project.file) as ledger:
            readers, keys = Graph(ledger).readers, {*traces, *(read for read, _ in edges)}
            assert {(key, reader) for key in keys for reader in readers(key)} == edges


def test_edges_that_an_earlier_release_stored_are_replaced(project, tmp_path):
    project.build(TEXTS)
    with open_ledger(project.file, write=True) as ledger:
        ledger.edges.clear()
        ledger.edges.add((r, key) for key, t in ledger.traces.all().items() for r in t.inputs)
        summary = ledger.results.get(":summary").replace(b'"traces":', b'"count":')
        ledger.results.put({":summary": summary})
    for texts in (TEXTS | {"e": "Salt"}, TEXTS | {"e": "red tea"}):
        project.build(texts)
        (clean := Project(tmp_path / texts["e"] / "ledger.db")).build(texts)
        assert project.stored() == clean.stored()


def test_every_library_that_the_core_imports_has_a_version():
    imported = {name.partition(".")[0] for m in hashing._files() for name in hashing._module(m)[1]}
    libraries = imported - sys.stdlib_module_names - {"wiki_build"}
    assert {"markdown_it", "yaml", "msgspec"} <= libraries
    assert {name for name in libraries if not hashing.installed_as(name)} == set()
