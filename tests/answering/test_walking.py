"""The walk without a chat model: its rules, explorers, filters, follow-ups and disagreements."""

import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.notes import KILN, THREE, filler, note
from wiki_build.answering.forms import has_the_form, parts_of
from wiki_build.answering.results import Turn
from wiki_build.errors import UsageError

FOUNDED = "When was the builder of the night ferry founded?"
INHABITANTS = "How many inhabitants has the place where the night ferry's builder was founded?"
NIGHT, YARD, TOWN = (
    "concepts/night-ferry.md",
    "entities/a-shipyard.md",
    "concepts/sedgemouth-town.md",
)


def paths(answer):
    return [page.path for page in answer.pages]


def reading(answer):
    return [step for step in answer.trail if step.page and step.action != "back"]


def test_a_shared_name_leads_on_and_the_answer_shows_the_step(harbour):
    answer = harbour.reader().ask(FOUNDED)
    step = next(step for step in answer.trail if step.page == YARD)
    assert (step.action, step.origin) == ("navigate", NIGHT)
    assert "Quillon Marine Works" in step.reason
    assert "built by Quillon" in answer.answer and "founded in 1921" in answer.answer


def test_the_text_shows_the_walk_as_far_as_it_mattered(harbour):
    text = harbour.run("ask", "--walk", "Who built the night ferry?").stdout
    walk = text.partition("The walk:\n")[2]
    assert walk.splitlines()[0] == f"  search   {NIGHT}: among the best search hits"
    assert "more read, which added nothing" in walk and "ferry-route" not in walk


def test_three_steps(harbour):
    answer = harbour.reader().ask(INHABITANTS)
    assert set(paths(answer)[:3]) == {NIGHT, YARD, TOWN}
    assert "4,200" in answer.answer


def test_the_rules_hold_for_any_question(harbour):
    wiki = harbour.reader()
    vocabulary = [
        "ferry",
        "pier",
        "night",
        "Quillon",
        "Marine",
        "Works",
        "ticket",
        "kiln",
        "茶",
        "why",
        "?",
        ",",
        "and",
        "it",
        "1921",
        "\x00",
        "'",
        "`",
    ]
    texts = st.lists(st.sampled_from(vocabulary) | st.text(max_size=5), max_size=8).map(" ".join)

    @settings(max_examples=40)
    @given(texts, st.integers(1, 8))
    def check(text, explorers):
        seen = []
        answer = wiki.ask(f"{text} x", explorers=explorers, on_step=seen.append)
        assert seen == answer.trail
        read = [step.page for step in reading(answer)]
        assert sorted(read) == sorted(set(paths(answer)))
        walked = {step.page for step in reading(answer) if step.explorer}
        assert len(walked) <= 6 + 3 * (explorers - 1)
        assert set(read) - walked <= {citation.page for citation in answer.citations}
        at, readers = {}, {step.page: step.explorer for step in reading(answer)}
        for step in answer.trail:
            assert sum(0 != s.explorer == step.explorer for s in reading(answer)) <= 6
            if step.action == "navigate":
                is_own = readers[step.origin] == step.explorer
                assert step.reason and (step.origin == at[step.explorer] or not is_own)
            if step.action == "back":
                assert readers[step.page] == step.explorer
            at[step.explorer] = step.page
        assert answer.found == (answer.confidence == "high")
        assert bool(answer.citations) == (answer.confidence != "none")
        for citation in answer.citations:
            lines = (harbour.root / citation.source).read_text("utf-8").split("\n")
            assert citation.quote in "\n".join(lines[citation.lines[0] - 1 : citation.lines[1]])

    check()


def test_explorers_start_apart_and_read_what_one_would_and_more(harbour):
    wiki = harbour.reader()
    one, three = wiki.ask(FOUNDED), wiki.ask(FOUNDED, explorers=3)
    assert [step.explorer for step in three.trail[:3]] == [1, 2, 3]
    assert (len(one.pages), len(three.pages)) == (6, 12)
    assert set(paths(one)) < set(paths(three))
    assert three == wiki.ask(FOUNDED, explorers=3)
    with pytest.raises(UsageError, match="Give 1 to 8"):
        wiki.ask(FOUNDED, explorers=0)


def test_the_setting_limits_the_pages_without_a_build(harbour):
    wiki = harbour.reader()
    harbour.configure("[asking]\npages = 2")
    assert set(paths(wiki.ask(FOUNDED))) == {NIGHT, YARD}


def test_a_disagreement_is_named_with_both_citations(harbour):
    answer = harbour.reader().ask("What does a return ticket cost?", explorers=2)
    (disagreement,) = answer.disagreements
    sources = {answer.citations[number - 1].source for number in disagreement.citations}
    assert sources == {"raw/fares/board.md", "raw/fares/leaflet.md"}
    assert "12 crowns" in disagreement.about and "15 crowns" in disagreement.about
    assert f"The sources disagree: {disagreement.about}" in answer.answer


def test_like_sentences_on_two_things_do_not_disagree(folder):
    pumps = {f"{n}.md": note(f"Pump {n}", f"The working pressure is {n + 1} bar.") for n in (3, 4)}
    folder.write(pumps).build()
    answer = folder.reader().ask("What is the working pressure?")
    assert answer.found and answer.disagreements == []


def test_not_found_says_what_was_tried(harbour):
    answer = harbour.reader().ask("Who painted the Sistine Chapel?")
    assert [step.action for step in answer.trail[-2:]] == ["widen", "give_up"]
    assert "pages read (6)" in answer.answer and answer.pages[0].title in answer.answer


def test_the_wider_search_finds_what_the_writer_left_out(written):
    rota = "09:00 Unlock the glaze cupboard\n14:30 Sweep the wheel room"
    written.write({"studio.md": note("Studio", f"The studio has six wheels.\n\n{rota}")}).build()
    assert "cupboard" not in written.everything()
    question = "When is the glaze cupboard unlocked?"
    answer = written.reader().ask(question, record=False)
    assert [(c.source, c.lines, c.page) for c in answer.citations] == [
        ("raw/studio.md", (5, 6), "")
    ]
    written.type("concepts/studio.md", "six wheels", "seven wheels")
    written.build()
    assert not written.reader().ask(question).found


def test_the_wider_search_shows_nothing_that_review_or_a_filter_holds_back(written):
    glazes = "## Glaze recipes in use\n\nThe celadon glaze needs 40 grams of iron oxide.\n\n"
    text = f"# Studio\n\nThe studio has six wheels.\n\n{glazes}{filler('glaze')}\n\n## Hours\n\nIt opens at 9."
    written.use(top="review = true").write({"studio.md": text}).build()
    written.json("review", "accept", "concepts/studio.md", status=1)
    question = "How much iron oxide does the celadon glaze need?"
    assert written.titles() == ["Studio"]
    assert not written.reader().ask(question).found
    written.json("review", "accept", "--all")
    assert written.reader().ask(question).found
    assert not written.reader().ask(question, folders="concepts/studio.md").found


def test_the_wider_search_shows_nothing_of_a_held_page(written):
    written.write({"kiln.md": KILN}).build()
    written.alter("judge", lambda reply, _: reply["faults"].append({"n": 3, "pages": [1]}))
    written.edit("kiln.md", "nine hours.", "nine hours.\n\nThe alarm code of the shed is 4711.")
    assert written.build().pages.held == ["concepts/kiln.md"]
    assert not written.reader().ask("What is the alarm code of the shed?").found


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"types": "Entity"}, {YARD}),
        ({"tags": "#boats"}, {NIGHT}),
        ({"folders": ["raw/firms/", "places"]}, {YARD, TOWN}),
        ({"folders": "entities"}, {YARD}),
        ({"folders": "raw/ferries", "tags": "boats/night"}, {NIGHT}),
        ({"folders": "raw/firms", "tags": "boats"}, set()),
    ],
)
def test_filters_bound_the_walk_the_search_and_the_index(harbour, filters, expected):
    wiki = harbour.reader()
    answer = wiki.ask(INHABITANTS, explorers=2, **filters)
    assert set(paths(answer)) == {entry.path for entry in wiki.index(**filters)} == expected
    assert {citation.page for citation in answer.citations} <= expected
    assert {hit.path for hit in wiki.search("ferry Quillon town", **filters)} == expected


def test_a_filter_that_fits_nothing_names_those_that_do(harbour):
    error = harbour.json("ask", "Why?", "--folder", "raw/fer", status=2)["error"]
    assert "No page has the folder raw/fer" in error and "raw/ferries" in error


def test_a_follow_up_keeps_its_context_and_a_new_subject_drops_it(harbour):
    assert "no earlier question" in harbour.json("ask", "-f", "Why?", status=2)["error"]
    for subject, fact in (("What does the kiln burn?", "1240"), ("How is green tea kept?", "80")):
        harbour.json("ask", subject)
        answer = harbour.json("ask", "--follow-up", "How many degrees should it be?")
        assert f"{fact} degrees" in answer["citations"][0]["quote"]
    answer = harbour.json("ask", "-f", FOUNDED)
    assert "1921" in answer["answer"] and "tea" not in answer["answer"]
    assert len(answer["history"]) == 3


@pytest.mark.parametrize("follow_up", ["Why?", "Why is that?"])
def test_a_follow_up_with_no_words_of_its_own(sample, follow_up):
    wiki = sample.reader()
    history = wiki.ask("Was the upload timeout raised?").history
    assert "because a longer wait keeps the modem" in wiki.ask(follow_up, history=history).answer


@pytest.mark.parametrize("earlier", ["", "\ud800", "kiln " * 9000])
def test_an_odd_history_does_no_harm(harbour, earlier):
    answer = harbour.reader().ask(FOUNDED, history=[Turn(earlier, earlier, ("gone.md",))])
    assert b"1921" in msgspec.json.encode(answer)
    assert len(msgspec.json.encode(answer.history)) < 3000


def test_a_part_with_no_answer_is_named_and_costs_the_other_nothing(harbour):
    answer = harbour.reader().ask("Who built the night ferry, and who painted the Sistine Chapel?")
    assert [citation.page for citation in answer.citations] == [NIGHT]
    assert answer.answer.endswith("Not found: who painted the Sistine Chapel?")


def test_naming_the_subject_does_not_answer_for_a_word_that_no_page_has(sample):
    assert not sample.reader().ask("Does Tidewatch run on Kubernetes?").found
    answer = sample.reader().ask("What is the upload timeout of the Kubernetes gateway uploader?")
    assert not answer.found and "20 seconds" in answer.answer
    assert answer.warnings == ["The closest passages do not mention “Kubernetes”."]


def test_a_quote_brings_its_steps_but_nothing_from_the_next_section(folder):
    text = (
        "# House\n\n## Fuses\n\nThis tells how to reset a fuse.\n\n```\nfusectl up\n```\n\n"
        "## Bell\n\nThe wiring of the doorbell is shown here:\n\n## Cats\n\nCats sleep all day."
    )
    folder.write({"house.md": text}).build()
    steps = folder.reader().ask("How do I reset a fuse?").citations
    assert [citation.quote for citation in steps] == [
        "This tells how to reset a fuse.",
        "fusectl up",
    ]
    answer = folder.reader().ask("Where is the wiring of the doorbell shown?")
    assert answer.found and "Cats" not in answer.answer


def test_forgetting_a_source_forgets_the_conversation(folder):
    folder.write(THREE).build()
    folder.json("ask", "What does the kiln burn?")
    assert "propane" in folder.project.conversation_file.read_text()
    folder.json("forget", "raw/kiln.md")
    assert not folder.project.conversation_file.exists()


def test_a_batch_echoes_ids_and_outlasts_a_bad_question(harbour, tmp_path):
    rows = [
        {"id": 7, "question": FOUNDED},
        {"id": "long", "question": "x" * 20_000},
        {"question": "茶"},
    ]
    (file := tmp_path / "questions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    result = harbour.run("ask", "--batch", str(file))
    first, second, third = map(json.loads, result.stdout.splitlines())
    assert first == {"id": 7} | harbour.json("ask", FOUNDED)
    assert (result.exit_code, list(second), third["id"]) == (1, ["id", "error"], None)
    assert "questions.jsonl, line 2" in result.stderr
    assert harbour.run("ask").exit_code == harbour.run("ask", "Why?", "--batch", "-").exit_code == 2


def test_links_go_both_ways_and_a_question_picks_eight(sample):
    wiki = sample.reader()
    listed = {(link["from"], link["to"]) for link in sample.links()}
    page = "concepts/uploader.md"
    links = wiki.links(page)
    assert {link.path for link in links} == {p for pair in listed if page in pair for p in pair} - {
        page
    }
    assert all(((page, link.path) in listed) == (link.direction == "out") for link in links)
    offered = wiki.links(page, "Why was the timeout not raised?")
    assert (len(offered), offered[0].path) == (8, "decisions/keep-the-upload-timeout.md")


def test_a_rejected_link_is_not_walked(folder):
    folder.write(THREE).build()
    folder.configure("review = true")
    folder.edit("tea.md", "sealed tin.", "sealed tin, far from the [kiln](kiln.md).")
    folder.build()
    folder.json("review", "reject", "link")
    offered = folder.reader().links("Green tea", "kiln")
    assert "concepts/kiln.md" not in [link.path for link in offered]
    assert "Green tea" not in [link.title for link in folder.reader().links("Kiln", "tea")]


def test_a_reader_keeps_its_generation_and_holds_up_no_build(harbour):
    wiki = harbour.reader()

    def rebuild(step):
        if step.page == NIGHT and step.action == "search":
            harbour.edit("firms/yard.md", "1921", "1935")
            harbour.build()

    during, after = wiki.ask(FOUNDED, on_step=rebuild), wiki.ask(FOUNDED)
    assert ("1921" in during.answer, during.generation) == (True, 1)
    assert ("1935" in after.answer, after.generation) == (True, 2)


@pytest.mark.parametrize(
    ("question", "parts"),
    [
        ("What is the fare, and why is it so high?", ["What is the fare", "why is it so high?"]),
        ("Who built it? When?", ["Who built it?", "When?"]),
        ("票价是多少，为什么这么贵？", ["票价是多少", "为什么这么贵？"]),
        ("船晚点的时候，票怎么退？", []),
        ("Who sells salt and pepper?", []),
    ],
)
def test_the_parts_of_a_question(question, parts):
    assert parts_of(question) == parts


@pytest.mark.parametrize(
    ("question", "fitting", "other"),
    [
        ("What's the fare?", "The fare is low.", "We kept the fare."),
        ("Why is it late?", "It waits because of fog.", "It is late."),
        ("要等多久？", "要等三天。", "要等很久。"),
    ],
)
def test_the_form_of_an_answer(question, fitting, other):
    assert has_the_form(question, fitting) and not has_the_form(question, other)
