"""The sample in raw/, distilled from recorded, model-written replies."""

import re
import shutil

import pytest

from benchmarks.audit import broken_links
from benchmarks.quotes import false_quotes
from docs.generate import DOCS
from tests.conftest import REPOSITORY, Folder
from tests.endpoint import Endpoint
from tests.fake_model import settings_for
from tests.recorded import play_back
from wiki_build.pages.rendering.seal import without_seal

GATEWAY = "entities/gateway.md"


@pytest.fixture(scope="module")
def distilled(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("distilled"))
    shutil.copytree(REPOSITORY / "raw", folder.root / "raw", dirs_exist_ok=True)
    with Endpoint(play_back) as endpoint:
        folder.configure(settings_for(endpoint.url))
        assert folder.json("build")["warnings"] == []
    return folder


def test_documents_on_one_subject_give_one_page(distilled):
    sources = {card["title"]: card["sources"] for card in distilled.cards().values()}
    assert len(sources) == 11
    assert {"raw/hardware/gateway.md", "raw/decisions/use-lora.md", "raw/site-visit.txt"} < set(
        sources["Gateway"]
    )
    assert {"raw/hardware/gauge.md", "raw/hardware/power-budget.md"} < set(sources["Tide gauge"])
    assert distilled.differences() == {}


def test_every_paragraph_is_cited_and_every_quote_is_in_its_lines(distilled):
    count, false = false_quotes(distilled.root)
    assert count > 70 and false == [] and broken_links(distilled.root) == []
    for path in distilled.cards():
        body = re.split(r"\n## (?:Related|相关页面)", distilled.text(path).partition("\n# ")[2])[0]
        paragraphs = re.sub(r"(?s)```.*?```", "", body).split("\n\n")[1:]
        prose = [text.strip() for text in paragraphs if re.match(r"\w", text)]
        assert prose and all(re.search(r"#L\d+-L\d+\)</sup>$", text) for text in prose)


def test_a_restated_claim_is_found_with_its_sources_own_words(distilled):
    hit = distilled.reader().search("spare board and receiver")[0]
    assert (hit.path, hit.source) == (GATEWAY, "raw/decisions/use-lora.md")
    assert hit.quote in (distilled.root / hit.source).read_text("utf-8")
    assert hit.text not in hit.quote


def test_a_question_in_two_parts_is_answered_from_restated_claims(distilled):
    answer = distilled.reader().ask(
        "What is the timeout, and why did we not raise it?", verify=True
    )
    assert "20 seconds" in answer.answer and "modem" in answer.answer
    assert {citation.state for citation in answer.citations} == {"unchanged"}
    # A citation reads as its source does, and not as the claim that was made of it.
    for cited in answer.citations:
        assert set(re.findall(r"\w+", cited.text)) <= set(re.findall(r"\w+", cited.quote))
    assert not all(cited.text in answer.answer for cited in answer.citations)


def test_the_overview_opens_with_cited_prose_that_answers_what_the_wiki_is_about(distilled):
    prose = distilled.text("overview.md").split("\n\n")[2]
    assert prose.startswith("Tidewatch is a network") and "../raw/overview.md#L" in prose
    answer = distilled.reader().ask("What are the main themes?", verify=True)
    assert answer.answer.startswith("Tidewatch is a network") and "**Hardware**" in answer.answer
    assert {citation.state for citation in answer.citations} == {"unchanged"}


def test_the_docs_show_what_is_built(distilled):
    page = without_seal(distilled.text(GATEWAY))
    built = re.sub(r"(?s)## Related\n.*?(?=<details>)", "", page[page.index("# Gateway") :])
    # The sample's sources are in the repository, but its pages are not.
    built = re.sub(r"\[([^\[\]]*)\]\((?!\.\./\.\./raw/)[^()]*\)", r"\1", built)
    shown = (DOCS / "example/gateway.md").read_text("utf-8").partition("\n---\n")[2]
    assert shown.strip() == built.strip()
