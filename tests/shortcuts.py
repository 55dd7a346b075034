"""What makes the suite quick. Every result still comes from the real part, though only once."""

import gc
import os
import shutil
from functools import cache
from pathlib import Path

import numpy as np

from checks.suite import unexpected_rows
from wiki_build.embeddings.choice import ENGLISH_MODEL, MULTILINGUAL_MODEL
from wiki_build.embeddings.encoder import encode

MEMORY = Path("/dev/shm")


def keep_files_in_memory():
    """A small build spends much of its time waiting for the disk to confirm each write."""
    if "TMPDIR" in os.environ or not os.access(MEMORY, os.W_OK):
        return
    # A container's is often small, and may not run scripts.
    if shutil.disk_usage(MEMORY).free > 4 * 2**30 and not os.statvfs(MEMORY).f_flag & os.ST_NOEXEC:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(MEMORY))


def collect_garbage_rarely():
    """As the `wiki` command does: the heavy libraries leave millions of objects to visit."""
    gc.set_threshold(200_000, 20, 20)


def remember_validations(patch):
    """Validating is a third of a small build, and most facts are the same in many builds."""
    is_unexpected = {}

    def remembering(facts, page_types):
        # Only whether a value is unique depends on the other rows.
        among, types = repr([f.found for f in facts if f.expected == "unique"]), tuple(page_types)
        keys = [(*f[:3], among if f.expected == "unique" else types) for f in facts]
        new = [row for row, key in enumerate(keys) if key not in is_unexpected]
        found = set(unexpected_rows([facts[row] for row in new], page_types))
        is_unexpected.update({keys[row]: at in found for at, row in enumerate(new)})
        return [row for row, key in enumerate(keys) if is_unexpected[key]]

    patch.setattr("checks.verdicts.unexpected_rows", remembering)


def remember_vectors(patch):
    """For the encoder's callers. A test that imports `encode` itself gets no remembered vector."""
    vectors_of = cache(lambda model: {})

    def remembering(model, texts, are_queries=False):
        if model not in (ENGLISH_MODEL, MULTILINGUAL_MODEL) or not texts:
            return encode(model, texts, are_queries)
        known = vectors_of(model)
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, encode(model, new), strict=True))
        return np.stack([known[text] for text in texts])

    for caller in ("build.embed", "answering.query", "mining.meaning"):
        patch.setattr(f"wiki_build.{caller}.encode", remembering)


def remember_migrations(patch):
    """Dagster has Alembic run all its migration files several times for each new instance."""
    from alembic.script import ScriptDirectory

    load, known = ScriptDirectory.from_config, {}

    def remembering(config):
        if (place := config.get_main_option("script_location")) not in known:
            known[place] = load(config)
        return known[place]

    patch.setattr(ScriptDirectory, "from_config", remembering)
