"""Part of stage 2: encoding the pages' passages while the writer is asked for their summaries."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from wiki_build.build.embed import batches_of, encode_shard, missing_vectors
from wiki_build.build.page_plan import PagePlan
from wiki_build.build.state import Build
from wiki_build.embeddings import encoder
from wiki_build.embeddings.choice import choose_model
from wiki_build.errors import WikiError

# Fewer take a second or two, whenever they are encoded.
_WORTH_IT = 200


@contextmanager
def encoding_meanwhile(build: Build) -> Iterator[None]:
    """It is a guess: a vector reaches the ledger only once a page needs it."""
    is_asking = build.writer and build.writer.approach == "ask" and encoder.is_at_hand()
    plans = [plan for family in build.families for plan in family] if is_asking else []
    pages = [_texts(build, p) for p in plans if not build.new_texts.keys().isdisjoint(p.sources)]
    if sum(map(len, pages)) < _WORTH_IT:
        yield
        return
    model = build.settings.embedding.model
    if model == "auto":
        model = build.chosen_model or choose_model([" ".join(texts) for texts in pages])
    encoding = missing_vectors(build, model, (text for texts in pages for text in texts))
    stop = threading.Event()

    def work() -> None:
        # The stage of embedding meets the same fault, and reports it.
        with suppress(WikiError):
            for batch in batches_of(encoding):
                if not stop.is_set():
                    encode_shard(batch, build.foreseen.update)

    with ThreadPoolExecutor(1) as thread:
        done = thread.submit(work)
        try:
            yield
        finally:
            stop.set()
    done.result()


def _texts(build: Build, plan: PagePlan) -> list[str]:
    blocks = [finding.claim.block for finding in plan.findings]
    if not blocks:
        document = build.document(plan.sources[0])
        blocks = [document.blocks[position] for position in plan.topic.blocks]
    return [p.gist or p.text for block in blocks for p in block.passages if p.gist or not p.is_code]
