"""The ways to get the same vectors sooner."""

import os
import pickle
import sys
import time
from functools import partial
from subprocess import run

import numpy as np
import pytest

from checks import suite
from tests.fake_model import settings_for
from tests.notes import THREE
from wiki_build.errors import UsageError, WikiError
from wiki_build.ingest.parsing.passages import PASSAGE_SIZE
from wiki_build.models.encoder import PRECISION_VARIABLE, encode, load_model, load_tokenizer
from wiki_build.models.local import ENGLISH_MODEL, MULTILINGUAL_MODEL
from wiki_build.pipeline import embedding
from wiki_build.second_process import SecondProcess, running
from wiki_build.store.ledger import open_ledger
from wiki_build.text.language import size

TEXTS = ["The kiln is fired for nine hours.", "Green tea is steeped for two minutes."]


def test_half_precision_moves_a_vector_very_little(monkeypatch):
    full = encode(ENGLISH_MODEL, TEXTS)
    monkeypatch.setenv(PRECISION_VARIABLE, "half")
    half = encode(ENGLISH_MODEL, TEXTS)
    assert not np.array_equal(half, full)
    assert min((half * full).sum(axis=1) / np.linalg.norm(half, axis=1)) > 0.999
    monkeypatch.setenv(PRECISION_VARIABLE, "double")
    with pytest.raises(UsageError, match="auto, full or half"):
        encode(ENGLISH_MODEL, TEXTS)


@pytest.mark.parametrize("cores", [1, 3])
def test_many_texts_of_all_lengths_each_get_their_own_vector(request, cores):
    import torch

    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    texts = [f"{n} {'kiln ' * (n * 7 % 40)}{'窑' * (n % 3 * 9)}" for n in range(40)]
    alone = [encode(ENGLISH_MODEL, [text])[0] for text in texts]
    torch.set_num_threads(cores)
    assert np.allclose(encode(ENGLISH_MODEL, texts), alone, atol=1e-5)
    assert torch.get_num_threads() == cores


def test_what_the_libraries_need_not_import_is_left_out_and_still_works():
    program = f"""
import os, sys
from checks.suite import equal, unexpected_rows
from wiki_build.models.encoder import encode

encode({ENGLISH_MODEL!r}, ["tea"])
assert unexpected_rows([equal(1, 1, None), equal(1, 2, None)], []) == [1]
assert not sys.modules.keys() & {{"sklearn", "scipy.stats", "scipy.sparse", "altair"}}

from great_expectations.expectations.core import expect_column_kl_divergence_to_be_less_than as kl
from sentence_transformers.util import similarity

assert similarity.pairwise_distances([[0, 0]], [[3, 4]]) == 5
assert kl.stats.norm is sys.modules["scipy.stats"].norm
os._exit(0)
"""
    run([sys.executable, "-c", program], check=True)


def test_what_nobody_waited_for_is_not_taken_for_the_next_result():
    with SecondProcess() as second:
        second.submit(str.upper, "first")
        second.submit(print, "A library's chatter.", flush=True)
        assert second.submit(str.upper, "second").result() == "SECOND"
        assert second.submit(os.getpid).result() != os.getpid()


def test_the_second_process_ends_with_its_input_also_while_it_works():
    with SecondProcess() as second:
        request = pickle.dumps(pickle.dumps((time.sleep, [600], {})))
        assert second._process.communicate(request, timeout=60)[0] == b""
        assert second._process.returncode == 0


def test_a_second_process_gives_the_same_vectors_verdicts_and_errors_and_its_end_is_told(
    monkeypatch, tmp_path
):
    def vectors(model):
        (made,) = embedding.encode_shard(embedding.Encoding(model, dict(enumerate(TEXTS))))
        return [np.frombuffer(vector, "<f2") for vector in made.values()]

    monkeypatch.setattr(embedding, "encode", encode)
    here = vectors(ENGLISH_MODEL)
    (tmp_path / "config.json").write_text("no model")
    with SecondProcess() as second:
        second.submit(suite.load_great_expectations)
        assert np.allclose(vectors(ENGLISH_MODEL), here, atol=1e-3)
        facts = [suite.equal("aside", wanted, None) for wanted in ("aside", "here", "here")]
        assert suite.unexpected_rows(facts, []) == [1, 2] and suite._validate in second.functions
        with pytest.raises(UsageError, match="could not be loaded"):
            vectors(str(tmp_path))
        second._process.kill()
        with pytest.raises(WikiError, match="ended early"):
            vectors(ENGLISH_MODEL)
    assert running() is None


@pytest.mark.parametrize("mode", ["verbatim", "distill"])
def test_passages_are_encoded_while_the_writer_summarises(written, monkeypatch, mode):
    encode(ENGLISH_MODEL, TEXTS)
    foreseen, encode_shard = {}, embedding.encode_shard

    def noting(batch):
        foreseen.update(batch.texts)
        return encode_shard(batch)

    monkeypatch.setattr(embedding, "_WORTH_IT", 1)
    monkeypatch.setattr(embedding, "encode_shard", noting)
    written.configure(settings_for(written.endpoint.url, mode))
    report = written.write(THREE).build()
    with open_ledger(written.project.ledger_file) as ledger:
        stored = set(ledger.vectors.keys())
    assert len(stored) == report.embedded
    assert len(stored & foreseen.keys()) > len(stored) / 2
    assert written.differences() == {}


def test_the_end_of_a_dense_passage_counts():
    opening = "，".join(f"第{n}号闸{n * 37}.{n}米" for n in range(1, 21))
    assert size(opening) < PASSAGE_SIZE
    assert len(load_model(MULTILINGUAL_MODEL).tokenizer(opening)["input_ids"]) > 128
    tea, kiln = encode(MULTILINGUAL_MODEL, [f"{opening}。绿茶", f"{opening}。窑炉"])
    assert not np.allclose(tea, kiln, atol=1e-4)


def test_a_model_gets_the_prompts_that_it_declares(tmp_path):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(ENGLISH_MODEL, prompts={"query": "Ask: ", "document": "Tell: "})
    model.save(str(tmp_path))
    found = [encode(str(tmp_path), ["tea"], are_queries)[0] for are_queries in (True, False)]
    assert np.allclose(found, encode(ENGLISH_MODEL, ["Ask: tea", "Tell: tea"]), atol=1e-4)


def test_a_tokenizer_whose_files_are_missing_is_not_taken_for_a_whole_one(tmp_path):
    load_model(ENGLISH_MODEL)[0].auto_model.config.save_pretrained(tmp_path)
    with pytest.raises(OSError, match="tokenizer"):
        load_tokenizer(str(tmp_path), local_only=True)
