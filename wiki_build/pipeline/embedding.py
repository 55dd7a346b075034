"""Encoding the texts that have no vector. A text is embedded once, whichever page it is on."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from wiki_build import second_process
from wiki_build.errors import WikiError
from wiki_build.models import local
from wiki_build.models.encoder import encode, is_loaded
from wiki_build.models.local import choose_model, locate_model
from wiki_build.models.prompt import batches
from wiki_build.models.vectors import pack, vector_key
from wiki_build.pipeline.draft import Sources
from wiki_build.pipeline.rules import inputs
from wiki_build.pipeline.rules.composing import wording_of
from wiki_build.pipeline.rules.inputs import PagePlan
from wiki_build.pipeline.rules.placing import in_reading_order
from wiki_build.pipeline.rules.reading import (
    divided,
)
from wiki_build.pipeline.rules.similarity import embedding_of, unembedded_of
from wiki_build.pipeline.state import Build
from wiki_build.project import SETTINGS_FILE, WIKI_FOLDER
from wiki_build.search.table import load_lancedb
from wiki_build.store.records import PageRecord, Problem
from wiki_build.text.language import size
from wiki_build.text.words import is_english

# How much work a kill can cost.
_BATCH = 256
# In pages: the later stages of such a build need the memory that the encoder holds.
_LARGE = 5000
# Fewer passages take a second or two, whenever they are encoded.
_WORTH_IT = 200


class Encoding(NamedTuple):
    model: str
    # By vector key.
    texts: dict[str, str]


# Packed and by key, a batch at a time.
Vectors = Iterator[dict[str, bytes]]


@dataclass(frozen=True)
class Encoder:
    # `encode_shard`, or whoever has workers do the same. A plan has none.
    encode: Callable[[Encoding], Vectors] | None
    # By key: vectors that were made before any page needed them.
    foreseen: Mapping[str, bytes]
    # The keys of all that it has found missing.
    missing: set[str] = field(default_factory=set)


class Embedded(NamedTuple):
    model: str
    # The one that "auto" stands for.
    chosen_model: str
    warnings: list[Problem]


def embed_pages(build: Build, pages: Mapping[str, PageRecord], encoder: Encoder) -> Embedded:
    db, settled = build.db, _settle_model(build, pages)
    db.provide(inputs.MODEL, {"": settled.model})
    due = dict(db.all(unembedded_of))
    texts = [text for page in in_reading_order(db, due) for text in due[page]]
    texts += [
        alias.text for lessons in db.all(inputs.FEEDBACK).values() for alias in lessons.aliases
    ]
    model, missing = missing_vectors(build, settled.model, texts)
    encoder.missing.update(missing)
    if encoder.encode:
        build.progress.stage("Embedding passages", len(missing))
        if foreseen := {key: encoder.foreseen[key] for key in missing.keys() & encoder.foreseen}:
            _keep_vectors(build, foreseen)
        rest = {key: text for key, text in missing.items() if key not in foreseen}
        coming = encoder.encode(Encoding(model, rest))
        if rest:
            # It will be needed, and a second process may be at work meanwhile.
            load_lancedb()
        for vectors in coming:
            _keep_vectors(build, vectors)
        for page in due:
            db.demand(unembedded_of, page)
    if len(due) > _LARGE and (second := second_process.running()):
        second.shutdown()
    db.update(embedding_of)
    return settled


def missing_vectors(build: Build, model: str, texts: Iterable[str]) -> Encoding:
    keyed = ((vector_key(model, text), text) for text in texts)
    missing = {key: text for key, text in keyed if key not in build.ledger.vectors}
    # Texts of like length in a batch need little padding.
    ordered = dict(sorted(missing.items(), key=lambda item: -size(item[1])))
    return Encoding(locate_model(model, build.project.root), ordered)


def batches_of(encoding: Encoding) -> Iterator[Encoding]:
    """The same wherever they are encoded, since a vector's last digits vary with its batch."""
    for batch in batches(encoding.texts.items(), lambda _: 1, _BATCH):
        yield Encoding(encoding.model, dict(batch))


def encode_shard(encoding: Encoding) -> Vectors:
    """A second process begins at once, and waits for no batch to be taken."""
    second, groups = second_process.running(), [batch.texts for batch in batches_of(encoding)]
    work, texts = partial(encode, encoding.model), (list(group.values()) for group in groups)
    made = second.map(work, texts) if second else map(work, texts)
    return (
        dict(zip(keys, map(pack, vectors), strict=True))
        for keys, vectors in zip(groups, made, strict=True)
    )


def _keep_vectors(build: Build, vectors: Mapping[str, bytes]) -> None:
    """Committed at once, so that no later failure makes anyone pay for them again."""
    with build.ledger.transaction():
        build.ledger.vectors.put(vectors)
    build.progress.advance(len(vectors))


def _settle_model(build: Build, pages: Mapping[str, PageRecord]) -> Embedded:
    def prose(page: str) -> str:
        wording = build.db.get(wording_of, page)
        # The names in code are no sign of another language.
        return " ".join(wording.texts("prose") if wording.code else wording.embedded)

    chosen, warnings = build.survey.published.chosen_model, []
    if build.settings.embedding.model != "auto":
        return Embedded(build.settings.embedding.model, chosen, [])
    if not chosen and pages:
        chosen = local.choose_model([prose(page) for page in pages])
    elif chosen == local.ENGLISH_MODEL:
        changed = in_reading_order(build.db, build.db.changed(wording_of))
        if other := next((pages[page] for page in changed if not is_english(prose(page))), None):
            advice = (
                "is not in English, and this wiki's embedding model knows only English. Words are "
                f'still found; for meaning too, set model = "{local.MULTILINGUAL_MODEL}" under '
                f"[embedding] in {SETTINGS_FILE}."
            )
            path = build.path_of(other.source) if other.sources else f"{WIKI_FOLDER}/{other.path}"
            warnings.append(Problem(path, advice))
    return Embedded(chosen, chosen, warnings)


@contextmanager
def encoding_meanwhile(
    build: Build, sources: Sources, plans: list[PagePlan]
) -> Iterator[dict[str, bytes]]:
    """Encodes these pages while the writer summarises them, and gives the vectors by key.

    It is a guess: a vector reaches the ledger only once a page needs it.
    """
    is_at_hand = is_loaded() or second_process.running()
    is_asking = build.writer and build.writer.approach == "ask" and is_at_hand
    new = (plan for plan in plans if is_asking and sources.new_texts.keys() & plan.sources)
    pages, foreseen = [_texts(build, plan) for plan in new], dict[str, bytes]()
    if sum(map(len, pages)) < _WORTH_IT:
        yield foreseen
        return
    model = build.settings.embedding.model
    if model == "auto":
        model = build.survey.published.chosen_model or choose_model(
            [" ".join(texts) for texts in pages]
        )
    encoding = missing_vectors(build, model, (text for texts in pages for text in texts))
    stop = threading.Event()

    def work() -> None:
        # The stage of embedding meets the same fault, and reports it.
        with suppress(WikiError):
            for batch in batches_of(encoding):
                if not stop.is_set():
                    foreseen.update(*encode_shard(batch))

    with ThreadPoolExecutor(1) as thread:
        done = thread.submit(work)
        try:
            yield foreseen
        finally:
            stop.set()
    done.result()


def _texts(build: Build, plan: PagePlan) -> list[str]:
    blocks = [finding.claim.block for finding in plan.findings]
    if not blocks:
        document = divided(build.db, plan.sources[0])
        blocks = [document.blocks[position] for position in plan.topic.blocks]
    return [p.gist or p.text for block in blocks for p in block.passages if p.gist or not p.is_code]
