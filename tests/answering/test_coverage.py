"""What reached no page, and asking about it again."""

import pytest

from tests.fake_model import parts_of
from tests.notes import KILN, TEA, THREE
from wiki_build.store.ledger import open_ledger
from wiki_build.tools.reviewing import reopen

KEPT = "The shelves are cordierite. Each carries twelve mugs."
DROPPED = "Wash them with alumina once a year."
SKIPPED = "Visitors must sign the book by the door."
NOTES = f"{KILN}\n{KEPT}\n{DROPPED}\n\n<!-- private -->\n\n{SKIPPED}\n"
PAGE = "concepts/kiln.md"


def leave_out(reply, data):
    """Unless it is told that they are wanted."""
    for part in parts_of(reply) if "wanted" not in data else ():
        for claim in list(part["claims"]):
            if claim["text"].endswith((DROPPED, SKIPPED)):
                part["claims"].remove(claim)
            if claim["text"].endswith(SKIPPED):
                reply["skipped"].append({"from": claim["from"], "why": "house rules"})


@pytest.fixture
def gappy(written):
    written.model.vary = True
    written.alter("notes", leave_out)
    assert written.write({"kiln.md": NOTES, "tea.md": TEA}).build().ok
    return written


def omissions(folder, path="raw/kiln.md"):
    (source,) = folder.json("coverage", path)["sources"]
    return [(*each["lines"], each["opening"], each["reason"]) for each in source["omissions"]]


def ask_again(folder, *names):
    return folder.build(*reopen(folder.project, names).targets)


def claim_on_shelves(folder):
    body = folder.body(PAGE)
    return body[body.rindex("(", 0, body.index(KEPT)) : body.index(KEPT) + len(KEPT)]


def test_verbatim_pages_hold_all_of_the_sample(sample):
    sources = sample.json("coverage")["sources"]
    assert len(sources) > 10
    assert {(source["share"], len(source["omissions"])) for source in sources} == {(1, 0)}


def test_what_the_writer_left_out_is_listed_with_the_reason(gappy):
    assert omissions(gappy) == [
        (8, 8, DROPPED, "no claim rests on it"),
        (12, 12, SKIPPED, "skipped by the writer: house rules"),
    ]
    kiln, tea = gappy.json("coverage")["sources"]
    assert 0.6 < kiln["share"] < 0.7 and (kiln["unseen"], tea["share"]) == (1, 1)
    text = gappy.run("coverage").stdout
    assert f"  line 8: “{DROPPED}” (no claim rests on it)" in text
    assert "1 of 2" in text and "--ask" in text and "tea.md" not in text


def test_a_sentence_that_a_claim_draws_on_is_covered(written):
    def fold_in(reply, data):
        first, second = parts_of(reply)[-1]["claims"][-2:]
        parts_of(reply)[-1]["claims"].remove(first)
        reply["skipped"].append({"from": first["from"], "why": "an aside"})
        second |= {"text": "The pyrometer reads high."}

    aside = f"Nobody remembers that {'long, ' * 50}cold winter.\nWe bought a [pyrometer](https://a.test/b)."
    written.alter("notes", fold_in)
    written.write({"kiln.md": f"{KILN}\n{aside}\n\nIt reads high.\n"}).build()
    ((first, last, opening, _),) = omissions(written)
    assert (first, last) == (7, 7) and opening.startswith("Nobody remembers")


def test_sources_that_were_skipped_or_failed_say_so(written):
    links = "- [One](https://a.test/1)\n- [Two](https://a.test/2)\n"
    written.write({"links.md": links, "bad.md": b"\0\1", "empty.md": ""}).build()
    written.write({"kiln.md": KILN}).go_down()
    written.build()
    bad, empty, kiln, listed = written.json("coverage")["sources"]
    assert bad["problems"][0].startswith("failed: is binary") and bad["share"] is None
    assert empty["problems"] == ["skipped: empty"]
    assert kiln["problems"][0].startswith("failed: waiting for claims")
    assert listed["share"] == 0 and "a list of links" in listed["omissions"][0]["reason"]
    assert reopen(written.project, ()).targets == ()


def test_a_block_that_waits_with_no_page_to_stand_on(written):
    def skip_all(reply, data):
        numbers = [number for number, role, _ in data["blocks"] if role == "text"]
        reply.update(subjects=[], skipped=[{"from": numbers, "why": "chatter"}])

    written.alter("notes", skip_all)
    written.write({"kiln.md": KILN}).build()
    written.write({"kiln.md": f"{KILN}\n{SKIPPED}\n"}).go_down()
    written.build()
    assert omissions(written)[-1] == (7, 7, SKIPPED, "waiting for the writer")


@pytest.mark.parametrize("mode", ["distill", "verbatim"])
def test_the_text_of_a_page_that_is_not_published_is_missing(written, mode):
    written.use(mode).write(THREE).build()
    with open_ledger(written.project.ledger_file, write=True) as ledger, ledger.transaction():
        ledger.pages.delete([p for p, record in ledger.pages.all().items() if record.path == PAGE])
    why = "its page waits for review, or was rejected"
    assert [(each[0], each[3]) for each in omissions(written)] == [(3, why), (5, why)]


def test_asking_again_adds_what_was_missing_and_keeps_the_rest(gappy):
    before = claim_on_shelves(gappy)
    gappy.endpoint.reset()
    assert PAGE in gappy.json("coverage", "--ask")["pages"]["written"]
    (question,) = gappy.asked("notes")
    wanted = [text for number, _, text in question["blocks"] if number in question["wanted"]]
    assert wanted == [DROPPED, SKIPPED]
    assert [role for _, role, _ in question["blocks"]].count("text") == 2
    assert "owner wants" in str(gappy.endpoint.requests[0])
    assert omissions(gappy) == [] and DROPPED in gappy.body(PAGE)
    assert claim_on_shelves(gappy) == before
    assert not gappy.differences()
    assert not gappy.build(force=True).pages.written and gappy.asked() == []


def test_other_questions_do_not_mention_it(gappy):
    ask_again(gappy)
    gappy.edit("kiln.md", "1240", "1260")
    gappy.build()
    assert len(gappy.asked("notes")) == 1 and "wanted" not in str(gappy.endpoint.requests)


@pytest.mark.parametrize("skips", [True, False])
def test_a_writer_that_gives_nothing_loses_no_claim_and_can_be_asked_once_more(gappy, skips):
    def refuse(reply, data):
        numbers = data["wanted"] * skips
        reply.update(subjects=[], skipped=[{"from": numbers, "why": "house rules"}])

    pages, missing, willing = gappy.pages(), omissions(gappy), gappy.endpoint.reply
    gappy.alter("notes", refuse)
    assert ask_again(gappy).ok
    assert (gappy.pages(), omissions(gappy)) == (pages, missing)
    assert gappy.build().ok and gappy.asked() == []
    gappy.endpoint.reply = willing
    ask_again(gappy)
    assert omissions(gappy) == []


def test_the_old_claims_stand_in_until_the_writer_answers(gappy):
    pages = gappy.pages()
    gappy.go_down()
    assert not ask_again(gappy).ok
    assert gappy.pages() == pages and not gappy.differences()
    gappy.recover()
    assert gappy.build().ok and omissions(gappy) == []


def test_a_new_model_is_asked_once_and_a_kept_one_not_at_all(gappy):
    ask_again(gappy)
    settings = gappy.root / "wiki.toml"
    gappy.configure(f'guidance = "Be brief."\n{settings.read_text()}')
    gappy.build(outdated="keep")
    assert gappy.asked() == [] and omissions(gappy) == []
    gappy.build(outdated="redo")
    assert len(gappy.asked("notes")) == 2 and omissions(gappy) == []


def test_only_the_named_sources_are_asked_about(gappy):
    gappy.endpoint.reset()
    result = gappy.run("coverage", "raw/tea.md", "--ask")
    assert result.exit_code == 0 and "nothing to ask" in result.stderr
    assert gappy.asked() == [] and len(omissions(gappy)) == 2


def test_wrong_use(folder):
    folder.write(THREE)
    assert "Run `wiki build`" in folder.json("coverage", status=2)["error"]
    folder.build()
    assert 'mode = "distill"' in folder.json("coverage", "--ask", status=2)["error"]
    assert (
        "raw/none.md is not a source" in folder.json("coverage", "raw/none.md", status=2)["error"]
    )
