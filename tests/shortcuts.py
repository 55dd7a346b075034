"""What makes the suite quick. Every result still comes from the real part, though only once."""

import os
import shutil
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import numpy as np

from wiki_build.models.encoder import encode
from wiki_build.models.local import ENGLISH_MODEL, MULTILINGUAL_MODEL

MEMORY = Path("/dev/shm")


def keep_files_in_memory():
    """A small build spends much of its time waiting for the disk to confirm each write."""
    if "TMPDIR" in os.environ or not os.access(MEMORY, os.W_OK):
        return
    # A container's is often small, and may not run scripts.
    if shutil.disk_usage(MEMORY).free > 4 * 2**30 and not os.statvfs(MEMORY).f_flag & os.ST_NOEXEC:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(MEMORY))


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

    for caller in ("pipeline.embedding", "answering.query", "tools.mining.excerpts"):
        patch.setattr(f"wiki_build.{caller}.encode", remembering)
    # They are remembered in this process. Commands in processes of their own still start a second.
    patch.setattr("wiki_cli.building._loading_aside", lambda *_: nullcontext())


def remember_migrations(patch):
    """Dagster has Alembic run all its migration files several times for each new instance."""
    from alembic.script import ScriptDirectory

    load, known = ScriptDirectory.from_config, {}

    def remembering(config):
        if (place := config.get_main_option("script_location")) not in known:
            known[place] = load(config)
        return known[place]

    patch.setattr(ScriptDirectory, "from_config", remembering)
