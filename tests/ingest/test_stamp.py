"""The opt-in stamp in a source's front matter."""

import errno
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.notes import KILN, TEA, THREE, filler
from wiki_build.ingest.decode import decode
from wiki_build.ingest.parsing.reader import read_document
from wiki_build.ingest.stamp import stamp_in, stamped, without_stamp
from wiki_build.pipeline import publish, reading
from wiki_build.pipeline.survey import Request, is_current, take_survey
from wiki_build.store.ledger import open_ledger

DATE = "2030-01-01"
LINE = f"wiki_ingested: {DATE}\n"
STAMP = f"---\n{LINE}---\n"
CHINESE = "# 绿茶\n\n绿茶应当放在密封的罐子里，用八十度的水泡两分钟。\n"


@pytest.fixture
def stamping_on(folder):
    folder.configure("stamp = true")
    return folder


def raw(folder, name):
    return (folder.root / "raw" / name).read_bytes().decode()


def is_idle(folder):
    with open_ledger(folder.project.ledger_file) as ledger:
        return is_current(folder.project, take_survey(folder.project, ledger, Request()))


def cited(folder, page, name):
    lines = raw(folder, name).split("\n")
    spans = re.findall(r"#L(\d+)(?:-L(\d+))?", folder.text(page))
    return "\n".join(line for a, b in spans for line in lines[int(a) - 1 : int(b or a)])


def interrupt(folder, monkeypatch, step):
    def crash(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(publish, step, crash)
        folder.build()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Text", f"{STAMP}Text"),
        ("---\ntitle: A # note\n---\nText\n", f"---\ntitle: A # note\n{LINE}---\nText\n"),
        ("---\nnote: |\n  a\n...\nText", f"---\nnote: |\n  a\n{LINE}...\nText"),
        ("---\n---\nText", f"{STAMP}Text"),
        ("---\nwiki_ingested: soon\na: b\n---", f"---\n{LINE}a: b\n---"),
        (f"---\nwiki_ingested: '{DATE}'\n---\n", f"---\nwiki_ingested: '{DATE}'\n---\n"),
        ("+++\n[a]\nb = nan\n+++\n", f'+++\nwiki_ingested = "{DATE}"\n[a]\nb = nan\n+++\n'),
        (f"Text\n\n{STAMP}", f"{STAMP}Text\n\n{STAMP}"),
    ],
)
def test_where_the_line_goes(before, after):
    assert stamped(before.encode(), DATE) == after.encode()
    assert stamp_in(after) == DATE


@pytest.mark.parametrize(
    "text",
    [
        " \n",
        "\0binary",
        "---\ntitle: [open\n---\nText",
        "---\n{title: A}\n---\nText",
        "---\n  title: indented\n---\nText",
        "---\n- a list\n---\nText",
        "---\n# A heading between rules\n---\nText",
        "---\ntitle: never closed\n\nText",
        "---\nwiki_ingested:\n- a\n---\nText",
        "+++\nnot toml\n+++\nText",
        '{\n  "title": "JSON"\n}\nText',
    ],
)
def test_what_cannot_take_the_line(text):
    assert stamped(text.encode(), DATE) is None


@pytest.mark.parametrize("value", ["2030-02-30", "20300101", "2030-01-01 09:00", "[]", ""])
def test_only_a_date_is_a_stamp(value):
    assert stamp_in(f"---\nwiki_ingested: {value}\n---\n") is None


FIELDS = [
    "title: A",
    "tags: [a, b]",
    "note: |+",
    "  more",
    "",
    "# c",
    "{a: b}",
    "- x",
    "a = 1",
    "[t]",
]
FIELDS += ["a key of many words: b", "wiki_ingested: 1999-01-01", "---"]
ENCODINGS = [("", c) for c in ("utf-8", "gb18030", "cp1252")]
ENCODINGS += [("\ufeff", f"utf-{c}") for c in ("8", "16-le", "16-be", "32-le", "32-be")]


@st.composite
def files(draw):
    fence = draw(st.sampled_from([None, "---", "---", "+++"]))
    lines = [fence, *draw(st.lists(st.sampled_from(FIELDS), max_size=3)), fence] if fence else []
    body = ["# Kiln", "", "The café is open.", "    code", "---", "绿茶应当放在密封的罐子里。"]
    lines += draw(st.lists(st.sampled_from(body), max_size=4))
    breaks = st.sampled_from(draw(st.sampled_from([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]])))
    text = "".join(line + draw(breaks) for line in lines) + draw(st.sampled_from(["", "End"]))
    mark, codec = draw(st.sampled_from(ENCODINGS))
    return (mark + text).encode(codec, "replace"), codec


@settings(max_examples=600)
@given(files())
def test_a_stamp_changes_no_other_byte_and_nothing_that_is_read(file):
    before, codec = file
    after = stamped(before, DATE)
    if after is None:
        assert stamped(before, "2031-01-01") is None
        return
    assert stamped(after, DATE) == after
    old, new = before.decode(codec), after.decode(codec)
    assert stamp_in(new) == DATE
    assert without_stamp(new) == without_stamp(old)
    if "wiki_ingested" not in old:
        same = next(i for i, byte in enumerate(after) if before[i : i + 1] != bytes([byte]))
        assert after.endswith(before[same:])
        assert len(new.splitlines()) - len(old.splitlines()) in (1, 3)
    was, now = (read_document(decode(data)[0], "markdown") for data in (before, after))
    assert [block.parts for block in now.blocks] == [block.parts for block in was.blocks]
    assert now.metadata == was.metadata


def test_sources_are_left_alone_by_default(folder):
    folder.write({"kiln.md": KILN}).build()
    assert raw(folder, "kiln.md") == KILN


def test_a_build_stamps_cites_the_stamped_lines_and_leaves_nothing_to_do(stamping_on):
    folder = stamping_on.write({"kiln.md": KILN, "tea.txt": TEA, "blank.md": "\n"})
    report = folder.build()
    assert report.ok and not report.warnings
    assert [raw(folder, n) for n in ("kiln.md", "tea.txt", "blank.md")] == [STAMP + KILN, TEA, "\n"]
    assert "1240 degrees" in cited(folder, "concepts/kiln.md", "kiln.md")
    assert is_idle(folder) and not folder.differences()
    folder.next_day()
    assert not folder.build().ran


def test_encodings_modes_and_links_are_kept(stamping_on):
    wide = ("\ufeff" + KILN.replace("\n", "\r\n").rstrip()).encode("utf-16-be")
    folder = stamping_on.write({"kiln.md": wide, "cha.md": CHINESE.encode("gb18030")})
    sources, target = folder.root / "raw", folder.root / "raw/z/leaves.md"
    target.parent.mkdir()
    target.write_text(TEA)
    (sources / "tea.md").symlink_to(target)
    (sources / "kiln.md").chmod(0o640)
    folder.build()
    stamp = STAMP.replace("\n", "\r\n").encode("utf-16-be")
    assert (sources / "kiln.md").read_bytes() == wide[:2] + stamp + wide[2:]
    assert (sources / "kiln.md").stat().st_mode & 0o777 == 0o640
    assert (sources / "cha.md").read_bytes() == (STAMP + CHINESE).encode("gb18030")
    assert (sources / "tea.md").is_symlink() and target.read_text() == STAMP + TEA
    assert sorted(file.name for file in sources.iterdir()) == ["cha.md", "kiln.md", "tea.md", "z"]


def test_a_link_and_its_target_agree_on_one_date(folder):
    folder.write({"kiln.md": KILN}).build()
    folder.next_day()
    (folder.root / "raw/also.md").symlink_to("kiln.md")
    folder.build()
    folder.configure("stamp = true")
    folder.build()
    assert raw(folder, "also.md") == STAMP + KILN
    assert is_idle(folder) and not folder.differences()


def test_plan_status_and_verify_write_no_stamp(folder):
    folder.write(THREE).build()
    folder.configure("stamp = true")
    for command in ("plan", "status", "verify"):
        folder.run(command)
    assert {name: raw(folder, name) for name in THREE} == THREE


@pytest.mark.parametrize("mode", ["distill", "verbatim"])
def test_turning_it_on_changes_no_source_and_asks_nothing(written, mode):
    written.use(mode).write(THREE | {"log.md": filler("river", 90)}).build()
    written.next_day()
    report = written.use(mode, top="stamp = true").build()
    assert (report.sources.changed, report.embedded, written.asked()) == ([], 0, [])
    assert raw(written, "kiln.md") == STAMP + KILN
    assert "1240 degrees" in cited(written, "concepts/kiln.md", "kiln.md")
    assert str(written.fields("concepts/kiln.md")["updated"]) == DATE
    assert not written.use(mode).build().has_changes
    assert raw(written, "kiln.md") == STAMP + KILN


@pytest.mark.parametrize("step", ["write_stamps", "commit_generation"])
def test_a_crash_around_the_stamp_is_repaired_with_no_page_rewritten(
    stamping_on, monkeypatch, step
):
    folder = stamping_on.write(THREE)
    interrupt(folder, monkeypatch, step)
    folder.next_day()
    assert folder.build().pages.written == []
    assert raw(folder, "kiln.md") == STAMP + KILN
    assert is_idle(folder) and not folder.differences()


def test_a_move_after_a_crash_costs_no_reply(written, monkeypatch):
    written.use(top="stamp = true").write({"kiln.md": KILN})
    interrupt(written, monkeypatch, "write_stamps")
    written.move("kiln.md", "pottery/kiln.md")
    written.build()
    assert written.asked("notes") == []
    assert raw(written, "pottery/kiln.md") == STAMP + KILN


def test_a_new_source_brings_its_date(stamping_on):
    text = STAMP.replace(DATE, "2020-05-05") + KILN
    stamping_on.write({"kiln.md": text}).build()
    assert raw(stamping_on, "kiln.md") == text
    assert "2020-05-05" in stamping_on.text("concepts/kiln.md").partition("## Sources")[2]


@pytest.mark.parametrize("instead", ["", STAMP.replace(DATE, "2031-07-07")])
def test_a_stamp_that_was_altered_or_removed_is_put_right(stamping_on, instead):
    stamping_on.write({"kiln.md": KILN}).build()
    report = stamping_on.write({"kiln.md": instead + KILN}).build()
    assert not report.has_changes
    assert raw(stamping_on, "kiln.md") == STAMP + KILN


def test_an_edit_is_still_a_change_and_a_shared_stamp_is_no_move(stamping_on):
    folder = stamping_on.write({"kiln.md": KILN, "a.md": "Oil it.\n"})
    folder.build()
    folder.edit("kiln.md", "1240", "1260")
    folder.delete("a.md")
    sources = folder.write({"b.md": f"{STAMP}Buy tea.\n"}).build().sources
    assert (sources.changed, sources.moved, sources.added) == (["raw/kiln.md"], [], ["raw/b.md"])


def test_what_cannot_be_stamped_is_compiled_with_a_warning(stamping_on, tmp_path):
    texts = THREE | {"tea.md": "---\n{tags: tea}\n---\n" + TEA}
    folder = stamping_on.write(texts)
    (folder.root / "raw/kiln.md").chmod(0o444)
    (tmp_path / "twin.md").hardlink_to(folder.root / "raw/bicycle.md")
    report = folder.build()
    warnings = {problem.path: problem.reason for problem in report.warnings}
    assert (
        "read-only. Make it writable, and run `wiki build raw/kiln.md`" in warnings["raw/kiln.md"]
    )
    assert "`key: value` lines" in warnings["raw/tea.md"]
    assert "hard link" in warnings["raw/bicycle.md"]
    assert report.ok and {name: raw(folder, name) for name in texts} == texts
    assert "1240 degrees" in cited(folder, "concepts/kiln.md", "kiln.md")
    (folder.root / "raw/kiln.md").chmod(0o644)
    folder.build("raw/kiln.md")
    assert raw(folder, "kiln.md") == STAMP + KILN


def test_a_source_that_is_saved_during_the_build_is_not_overwritten(stamping_on, monkeypatch):
    folder, newer = stamping_on.write({"kiln.md": KILN}), KILN + "\nIt was relined in May.\n"

    def save_first(*given):
        folder.write({"kiln.md": newer})
        return reading.write_stamps(*given)

    with monkeypatch.context() as patch:
        patch.setattr(publish, "write_stamps", save_first)
        folder.build()
    assert raw(folder, "kiln.md") == newer
    assert folder.build().sources.changed == ["raw/kiln.md"]
    assert raw(folder, "kiln.md") == STAMP + newer


def test_a_stamp_that_cannot_be_written_fails_and_is_tried_again(stamping_on, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    folder = stamping_on.write({"kiln.md": KILN})
    with monkeypatch.context() as patch:
        patch.setattr(reading.shutil, "copystat", refuse)
        (failure,) = folder.build().sources.failed
    assert "could not be stamped: No space left" in failure.reason
    assert [file.name for file in (folder.root / "raw").iterdir()] == ["kiln.md"]
    assert not is_idle(folder)
    assert folder.build().ok and raw(folder, "kiln.md") == STAMP + KILN


def test_only_the_named_sources_are_stamped_and_the_rest_follow(folder):
    folder.write(THREE).build()
    folder.configure("stamp = true")
    folder.build("raw/kiln.md")
    assert (raw(folder, "kiln.md"), raw(folder, "tea.md")) == (STAMP + KILN, TEA)
    assert not is_idle(folder)
    folder.build()
    assert raw(folder, "tea.md") == STAMP + TEA


def test_a_source_that_the_writer_has_not_begun_is_not_stamped(written):
    written.use(top="stamp = true").write({"kiln.md": KILN}).go_down()
    written.build()
    assert raw(written, "kiln.md") == KILN
    written.recover()
    written.build()
    assert raw(written, "kiln.md") == STAMP + KILN
