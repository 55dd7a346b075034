"""What a quote stands under, when an answer is `found`, and what is no longer current."""

import pytest

from tests.notes import THREE
from wiki_build.answering.forms import lacks_its_figure
from wiki_build.models import local, reranker
from wiki_build.models.encoder import encode

RISKS = ("storms", "floods", "hail", "frost", "falling trees", "subsidence", "lightning")
NOTES = {
    "boats.md": "# Boats\n\nNever:\n\n1. Refuel the launch with its engine running.\n"
    "2. Tow a dinghy over the bar.\n",
    "bees.md": "# Bees\n\n## Old wives' tales\n\nVinegar draws the venom out of a bee sting.\n",
    "wormer.md": "# Wormer\n\n## Horses\n\nThe dose is 60 ml.\n\n## Foals\n\nThe dose is 15 ml.\n",
    "policy.md": "# Policy\n\nThe policy pays for repairs to the roof, "
    + "".join(f"including those made needful by {r} at any time of the year, " for r in RISKS * 2)
    + "only if the gutters were cleared in autumn.\n",
    "faq.md": "# Campsite\n\n**May we light a campfire?**\n\nNo.\n\n## Is there a shop?\n\nYes.\n",
    "fees.md": "# Mooring fees\n\n| Length | Fee a night |\n|---|---|\n| 8 m | 14 crowns |\n"
    "| 12 m | 22 crowns |\n",
    "server.md": "# Server\n\nLanternd 2.4 listens on port 7011.\n",
}


@pytest.fixture
def notes(folder):
    folder.write(NOTES).build()
    return folder.reader()


def test_a_quote_keeps_what_changes_its_meaning(notes):
    for question, parts in {
        "When do I refuel the launch?": ["Boats › Never:\n", "1. **Refuel the launch"],
        "What draws the venom out of a bee sting?": ["Old wives' tales\n**Vinegar"],
        "What is the dose of wormer for foals?": ["Wormer › Foals\n**The dose is 15 ml.**"],
        "Does the policy pay for repairs to the roof?": ["pays for repairs", "only if the gutters"],
        "May we light a campfire?": ["campfire?", "No."],
        "What is the mooring fee for 12 m?": ["| Length | Fee a night |", "**22 crowns**"],
    }.items():
        answer = notes.ask(question, record=False)
        assert answer.found and all(part in answer.answer for part in parts), answer.answer
        assert len({citation.source for citation in answer.citations}) == 1


def test_a_passage_about_something_else_is_only_the_closest(notes):
    assert notes.ask("Which port does Lanternd 2.4 listen on?").found
    for question in ("Which port does Lanternd 3 listen on?", "Lanternd 2.5 listens on what port?"):
        answer = notes.ask(question, record=False)
        assert (answer.found, answer.confidence) == (False, "low")
        assert answer.answer.startswith("No passage clearly answers") and "7011" in answer.answer


def test_a_ban_does_not_answer_someone_who_has_done_it(folder):
    text = (
        "# Strange parcels\n\nIf a strange parcel comes:\n\n1. Do not open the parcel.\n"
        "2. Carry it to the post room.\n\nIf you have opened a strange parcel:\n\n"
        "1. Wash your hands and ring the porter on 4400.\n"
    )
    folder.write({"post.md": text}).build()
    for question in ("What do I do after opening a strange parcel?", "I opened a strange parcel."):
        assert "ring the porter" in folder.reader().ask(question).citations[0].quote


def test_a_page_does_not_answer_for_want_of_rivals(folder):
    folder.write({"bees.md": "# Bees\n\nThe hives stand behind the barn.\n"}).build()
    assert folder.reader().ask("Where do the hives stand?").found
    assert not folder.reader().ask("What do bees eat in winter?").found


@pytest.mark.parametrize(
    "question",
    [
        "How much does a gauge cost?",
        "What happened on the site visit in March 2025?",
        "Who went on the site visit in February 2023?",
    ],
)
def test_the_sample_does_not_say(sample, question):
    answer = sample.reader().ask(question, record=False)
    assert (answer.found, answer.confidence) == (False, "low") and "**" not in answer.answer


def test_a_visit_is_found_by_its_month(sample):
    answer = sample.reader().ask("Who went on the site visit in February 2025?", record=False)
    assert answer.found and "18 February 2025" in answer.answer


def test_that_it_was_done_does_not_say_how_often(sample):
    answer = sample.reader().ask("How often do we change the desiccant?", record=False)
    assert "干燥剂每三个月更换一次" in answer.answer
    assert "**We changed the desiccant" not in answer.answer


def test_a_follow_up_on_a_new_subject_gets_a_new_answer(sample):
    wiki = sample.reader()
    history = wiki.ask("What is the upload timeout?", record=False).history
    answer = wiki.ask("How big is a packet?", history=history, record=False)
    assert answer.found and "12-byte" in answer.citations[0].quote
    assert {citation.page for citation in answer.citations} == {"concepts/packet-format.md"}


def test_the_old_is_not_given_as_current(folder):
    old = "---\nstatus: superseded\n---\n# Queue, first plan\n\nJobs are queued in Beanstalk.\n"
    folder.write({"plan-1.md": old, "feed.md": "# Feed\n\nEach goat gets 2 kg of hay a day.\n"})
    folder.build()
    answer = folder.reader().ask("Where are jobs queued?")
    assert not answer.found and answer.citations[0].status == "superseded"
    assert "(Superseded)" in answer.answer

    folder.write({"plan-2.md": "# Queue, second plan\n\nJobs are queued in Postgres.\n"}).build()
    answer = folder.reader().ask("Where are jobs queued?")
    assert answer.found and answer.citations[0].source == "raw/plan-2.md"

    folder.edit("feed.md", "2 kg", "3 kg")
    answer = folder.reader().ask("How much hay does each goat get?")
    assert not answer.found and answer.citations[0].status == "stale"
    assert "wiki build" in answer.warnings[0]


def test_a_superseded_figure_does_not_stand_in_for_one_that_is_lacking(folder):
    old = "---\nsuperseded_by: jobs-2.md\n---\n# Jobs\n\nA failed job is retried 4 times by the queue.\n"
    new = "# Jobs\n\nA failed job is retried several times by the queue.\n"
    folder.write({"jobs-1.md": old, "jobs-2.md": new}).build()
    answer = folder.reader().ask("How many times is a failed job retried?")
    assert not answer.found and answer.citations[0].source == "raw/jobs-2.md"


def test_without_a_reranker_it_answers_and_says_so(folder, monkeypatch):
    monkeypatch.setattr(reranker, "_FAILED", {})
    folder.write(THREE).build()
    folder.configure('[asking]\nreranker = "none"')
    answer = folder.reader().ask("What does the kiln burn?")
    assert answer.found and "propane" in answer.answer and answer.warnings == []

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    folder.configure('[asking]\nreranker = "example/not-downloaded"')
    answer = folder.reader().ask("What does the kiln burn?")
    assert answer.found and "without the reranker" in answer.warnings[0]


@pytest.mark.parametrize(
    ("question", "giving", "lacking"),
    [
        ("How often is it oiled?", "Oil it weekly.", "It was oiled at 9."),
        ("How many oars are there?", "It has two.", "It has oars."),
        ("多久上一次油？", "每周上油。", "上了三滴油。"),
    ],
)
def test_a_figure_that_is_asked_for(question, giving, lacking):
    assert lacks_its_figure(question, lacking) and not lacks_its_figure(question, giving)


def test_the_shared_tokenizer_gives_the_rerankers_own_scores_and_leaves_vectors_alone():
    model, embedder = local.MULTILINGUAL_RERANKER, local.MULTILINGUAL_MODEL
    passages = ["釉烧到 1,240 °C，ＡＢＣ café 🔥", "The kiln cools overnight. " * 90]
    before = encode(embedder, passages)
    shared = reranker.relevance(model, "釉烧多少度？", passages, embedder)
    assert shared == reranker.relevance(model, "釉烧多少度？", passages)
    assert (encode(embedder, passages) == before).all()
