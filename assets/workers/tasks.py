"""The three things that a worker can do. Tasks and outcomes are JSON values, and name no code."""

import os
import socket
from dataclasses import replace
from functools import cache
from typing import Any, cast

import msgspec

from wiki_build.errors import WikiError
from wiki_build.hashing import code_version
from wiki_build.ingest.converters.interface import StoppedError, UnreadableError
from wiki_build.ingest.converters.loading import Loaded, load_text
from wiki_build.ingest.formats import format_of, library_versions
from wiki_build.models.channel import Answer, Fault, redact
from wiki_build.models.provider import Provider
from wiki_build.pipeline.embedding import Encoding, encode_shard
from wiki_build.settings import ReadingSettings
from wiki_build.settings.models import ModelSettings

Json = dict[str, Any]
MOST_LOSSES = 3  # A task that was in hand at so many deaths may be their cause.
LOST = f"{MOST_LOSSES} workers were lost over one task. If memory ran out, use fewer at once."
_provider = cache(Provider)  # It remembers what its server rejects.


class Convert(msgspec.Struct, tag=True):
    path: str
    data: bytes
    limits: ReadingSettings

    def run(self) -> Loaded:
        return load_text(self.path, self.data, self.limits)


class Embed(msgspec.Struct, tag=True):
    batch: Encoding

    def run(self) -> dict[str, bytes]:
        return next(encode_shard(self.batch))


class Ask(msgspec.Struct, tag=True):
    model: ModelSettings
    max_tokens: int
    window: int
    instructions: str  # These three are all that a provider reads of a prompt.
    data_text: str
    response_format: Json

    def run(self) -> Answer:
        if self.model.command:
            raise WikiError("a worker runs no `command`. Only the building process does.")
        try:
            return _provider(self.model).send(cast(Any, self), self.max_tokens, self.window)
        except Fault as fault:  # Only this process knows its keys.
            raise replace(fault, cause=redact(fault.cause, self.model)) from None
        except Exception as error:
            raise WikiError(redact(repr(error), self.model)) from None


def version_for(task: Json) -> str:
    libraries = library_versions(format_of(task.get("path", "")) or "")
    return f"wiki-build {code_version()[:12]} {libraries}".strip()


def perform(version: str, task: Json) -> Json:
    worker = f"the worker {socket.gethostname()}:{os.getpid()}"
    try:
        if version != (own := version_for(task)):
            fix = "Install the same on every machine, and start the workers again."
            raise WikiError(f"it runs another version ({own}) than the build ({version}). {fix}")
        return {"value": msgspec.to_builtins(msgspec.convert(task, Convert | Embed | Ask).run())}
    except Fault as fault:
        return {"fault": msgspec.to_builtins(replace(fault, what=f"{fault.what} on {worker}"))}
    except UnreadableError as error:
        return {"unreadable": str(error), "stopped": isinstance(error, StoppedError)}
    except Exception as error:
        return {"error": f"On {worker}: {error if isinstance(error, WikiError) else repr(error)}"}


def value_of(outcome: Json, value_type: Any) -> Any:
    """Returns or raises as if the task had run here."""
    if "fault" in outcome:
        raise msgspec.convert(outcome["fault"], Fault)
    if "unreadable" in outcome:
        raise (StoppedError if outcome["stopped"] else UnreadableError)(outcome["unreadable"])
    if "error" in outcome:
        raise WikiError(outcome["error"])
    return msgspec.convert(outcome["value"], value_type)
