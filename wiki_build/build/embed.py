"""Stage 4: from wording to vectors. A text is embedded once, whichever page it is on."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from wiki_build.build.focus import pages_among
from wiki_build.build.state import Build
from wiki_build.build.targets import EMBEDDING, WORDING
from wiki_build.embeddings import choice, encoder_process
from wiki_build.embeddings.encoder import encode
from wiki_build.embeddings.location import locate_model
from wiki_build.embeddings.vectors import Embedding, pack, page_point, stored_vector, vector_key
from wiki_build.hashing import digest_text, digest_value
from wiki_build.ledger.records import Problem
from wiki_build.project import SETTINGS_FILE, WIKI_FOLDER
from wiki_build.text.language import size
from wiki_build.text.words import is_english

# How much work a kill can cost.
_BATCH = 256
# In pages: the later stages of such a build need the memory that the encoder holds.
_LARGE = 5000


class Encoding(NamedTuple):
    model: str
    # By vector key.
    texts: dict[str, str]


VectorSink = Callable[[Mapping[str, bytes]], None]
# `encode_shard`, or whoever has workers do the same.
Encoder = Callable[[Encoding, VectorSink], None]


def plan_encoding(build: Build) -> Encoding:
    """Settle the model, and list the texts that have no vector yet, the longest first."""
    _settle_model(build)
    texts: list[str] = []
    for page in _reworded(build):
        if build.rebuilder.is_stale(EMBEDDING, page, _inputs(build, page)):
            texts += build.rebuilder.value(WORDING, page).model_input
    texts += [alias.text for lessons in build.lessons.values() for alias in lessons.aliases]
    model, missing = missing_vectors(build, build.model, texts)
    build.embedded.update(missing)
    build.progress.stage("Embedding passages", len(missing))
    if foreseen := {key: build.foreseen[key] for key in missing.keys() & build.foreseen.keys()}:
        keep_vectors(build, foreseen)
    return Encoding(model, {key: text for key, text in missing.items() if key not in foreseen})


def missing_vectors(build: Build, model: str, texts: Iterable[str]) -> Encoding:
    keyed = ((vector_key(model, text), text) for text in texts)
    missing = {key: text for key, text in keyed if key not in build.ledger.vectors}
    # Texts of like length in a batch need little padding.
    ordered = dict(sorted(missing.items(), key=lambda item: -size(item[1])))
    return Encoding(locate_model(model, build.project.root), ordered)


def batches_of(encoding: Encoding) -> Iterator[Encoding]:
    """The same wherever they are encoded, since a vector's last digits vary with its batch."""
    texts = list(encoding.texts.items())
    for start in range(0, len(texts), _BATCH):
        yield Encoding(encoding.model, dict(texts[start : start + _BATCH]))


def encode_shard(encoding: Encoding, sink: VectorSink) -> None:
    for model, texts in batches_of(encoding):
        vectors = encode(model, list(texts.values()))
        sink({key: pack(vector) for key, vector in zip(texts, vectors, strict=True)})


def keep_vectors(build: Build, vectors: Mapping[str, bytes]) -> None:
    """Committed at once, so that no later failure makes anyone pay for them again."""
    with build.ledger.transaction():
        build.ledger.vectors.put(vectors)
    build.progress.advance(len(vectors))


def embed_pages(build: Build) -> None:
    if len(build.composed) > _LARGE and (aside := encoder_process.running()):
        aside.close()
    for page in _reworded(build):
        build.rebuilder.ensure(
            EMBEDDING, page, _inputs(build, page), partial(_embedding, build, page)
        )


def _reworded(build: Build) -> list[str]:
    is_same_model = build.model == build.survey.published.model
    return pages_among(build, build.rebuilder.ran(WORDING) if is_same_model else build.pages)


def _inputs(build: Build, page: str) -> dict[str, str]:
    return build.rebuilder.input(WORDING, page) | {"setting:embedding": digest_text(build.model)}


def _embedding(build: Build, page: str) -> Embedding:
    wording = build.rebuilder.value(WORDING, page)
    vector_of = partial(stored_vector, build.ledger, build.model)
    # A plan encodes nothing, and estimates from the vectors that there are.
    vectors = ((vector_of(text), size(text)) for text in wording.embedded)
    known = [(vector, weight) for vector, weight in vectors if vector is not None]
    point = page_point(known, vector_of(wording.context))
    return Embedding(digest_value([build.model, wording.model_input]), point)


def _settle_model(build: Build) -> None:
    def prose(page: str) -> str:
        wording = build.rebuilder.value(WORDING, page)
        # The names in code are no sign of another language.
        return " ".join(wording.texts("prose") if wording.code else wording.embedded)

    if build.settings.embedding.model != "auto":
        build.model = build.settings.embedding.model
        return
    if not build.chosen_model and build.pages:
        build.chosen_model = choice.choose_model([prose(page) for page in build.pages])
    elif build.chosen_model == choice.ENGLISH_MODEL:
        changed = (page for page in build.composed if build.rebuilder.changed(WORDING, page))
        if other := next((page for page in changed if not is_english(prose(page))), None):
            advice = (
                "is not in English, and this wiki's embedding model knows only English. Words are "
                f'still found; for meaning too, set model = "{choice.MULTILINGUAL_MODEL}" under '
                f"[embedding] in {SETTINGS_FILE}."
            )
            record = build.pages[other]
            path = build.paths[record.source] if record.sources else f"{WIKI_FOLDER}/{record.path}"
            build.warnings.append(Problem(path, advice))
    build.model = build.chosen_model
