"""Encoding the pages' passages while the writer is asked for their summaries."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from wiki_build.build.draft import Sources
from wiki_build.build.embed import batches_of, encode_shard, missing_vectors
from wiki_build.build.rules.plans import PagePlan
from wiki_build.build.rules.reading import divided
from wiki_build.build.state import Build
from wiki_build.embeddings import encoder
from wiki_build.embeddings.choice import choose_model
from wiki_build.errors import WikiError

# Fewer take a second or two, whenever they are encoded.
_WORTH_IT = 200


@contextmanager
def encoding_meanwhile(
    build: Build, sources: Sources, plans: list[PagePlan]
) -> Iterator[dict[str, bytes]]:
    """Gives the vectors by key. It is a guess: one reaches the ledger only once a page needs it."""
    is_asking = build.writer and build.writer.approach == "ask" and encoder.is_at_hand()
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
                    encode_shard(batch, foreseen.update)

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
