"""Who does a build's heavy tasks. Here it is the building process; `assets` has other workers."""

from wiki_build.build.embed import Encoding, VectorSink, encode_shard
from wiki_build.models.gateway import Send
from wiki_build.settings import ModelSettings


class Workers:
    def encode(self, encoding: Encoding, sink: VectorSink) -> None:
        encode_shard(encoding, sink)

    def relay(self, model: ModelSettings, size: int) -> Send | None:
        """What sends prompts of so many characters in all, or None to send them from here."""
        return None
