"""The local judge, with a real model."""

import pytest

from tests.conftest import REPOSITORY
from wiki_build.errors import WikiError
from wiki_build.models.entailment import entailed
from wiki_build.models.local import ENGLISH_MODEL

MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
KILN = "The kiln stands in the yard and burns propane."


def test_a_restatement_is_entailed_and_a_contradiction_or_an_addition_is_not():
    claims = ["The kiln burns propane.", "The kiln does not burn propane.", "The kiln is new."]
    assert entailed(MODEL, [(KILN, claim) for claim in claims]) == [True, False, False]


def test_each_sentence_of_a_claim_must_be_supported():
    claims = [f"The kiln burns propane. The kiln is in the {place}." for place in ("yard", "attic")]
    assert entailed(MODEL, [(KILN, claim) for claim in claims]) == [True, False]


def test_evidence_beyond_the_window_is_read():
    names = ("site-visit.txt", "overview.md", "decisions/use-lora.md")
    padding = " ".join(
        w for n in names for w in (REPOSITORY / "raw" / n).read_text("utf-8").split()
    )
    assert len(padding.split()) > 512
    claim = "The kiln burns propane."
    assert entailed(MODEL, [(f"{padding} {KILN}", claim), (padding, claim)]) == [True, False]


def test_a_sentence_too_long_to_be_read_whole_does_not_pass():
    claim = "The kiln burns propane" + " and stands in the yard" * 120 + " and is made of gold."
    assert entailed(MODEL, [(KILN, claim)]) == [False]


def test_no_model_is_loaded_for_no_claims(tmp_path):
    assert entailed(str(tmp_path), []) == []


def test_a_model_of_another_kind_is_refused():
    with pytest.raises(WikiError, match=r"not an entailment model.*`entailment` under \[models"):
        entailed(ENGLISH_MODEL, [(KILN, KILN)])


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(WikiError, match=r"(?s)could not be loaded.*`entailment` under \[models"):
        entailed(str(tmp_path), [(KILN, KILN)])
