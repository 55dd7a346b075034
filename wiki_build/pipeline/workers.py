"""Who does a build's heavy tasks. Here it is the building process; `assets` has other workers."""

from collections.abc import Iterable
from pathlib import Path

from wiki_build.ingest.converters.cache import Convert
from wiki_build.ingest.converters.loading import load_text
from wiki_build.models.gateway import Send
from wiki_build.pipeline.embedding import Encoding, Vectors, encode_shard
from wiki_build.settings.models import ModelSettings


class Workers:
    def converting(self, files: Iterable[Path]) -> tuple[Convert, int | None]:
        """What converts these files, and how many at once if not one for each core."""
        return load_text, None

    def encode(self, encoding: Encoding) -> Vectors:
        return encode_shard(encoding)

    def relay(self, model: ModelSettings, size: int) -> Send | None:
        """What sends prompts of so many characters in all, or None to send them from here."""
        return None

    def close(self) -> None:
        """Drops the tasks that are still in hand."""
