"""The three things that a worker can do. None of them needs a project or a ledger."""

from dataclasses import astuple, dataclass
from functools import cache
from typing import Any

import msgspec

from assets.workers import messages
from wiki_build.build.embed import encode_shard
from wiki_build.build.extract import read_shard
from wiki_build.errors import WikiError
from wiki_build.models.channel import Answer, Fault
from wiki_build.models.prompt import Prompt
from wiki_build.models.provider import Provider
from wiki_build.models.redaction import redact

# A provider remembers what its server rejects.
_provider = cache(Provider)


@dataclass(frozen=True)
class _RelayedPrompt(Prompt[Any]):
    """It has the schema of its reply, and not the type."""

    schema: dict[str, Any]

    @property
    def response_format(self) -> dict[str, Any]:
        return self.schema


def perform(task: messages.Task, worker: str) -> messages.Result:
    try:
        if isinstance(task, messages.Read):
            return messages.Documents(read_shard(task.readings))
        if isinstance(task, messages.Encode):
            vectors: dict[str, bytes] = {}
            encode_shard(task.encoding, vectors.update)
            return messages.Vectors(vectors)
        return _call(task, worker)
    except Exception as error:  # The build waits for an outcome, whatever it is.
        cause = str(error) if isinstance(error, WikiError) else repr(error)
        if isinstance(task, messages.Call):
            cause = redact(cause, task.model)
        return messages.Failed(f"On the worker {worker}: {cause}")


def answer_from(result: messages.Answered | messages.Unanswered) -> Answer:
    """As if the call had been made here."""
    if isinstance(result, messages.Unanswered):
        raise Fault(*msgspec.structs.astuple(result))
    text, *rest = msgspec.structs.astuple(result)
    return Answer(text.decode(errors="surrogatepass"), *rest)


def _call(call: messages.Call, worker: str) -> messages.Result:
    if call.model.command:
        raise WikiError("a worker runs no `command`. Only the building process does.")
    prompt = _RelayedPrompt(call.instructions, msgspec.Raw(call.data), object, call.response_format)
    try:
        answer = _provider(call.model).send(prompt, call.max_tokens, call.window)
    except Fault as fault:
        # Only this process knows its keys.
        what, cause = f"{fault.what} on the worker {worker}", redact(fault.cause, call.model)
        return messages.Unanswered(fault.kind, what, cause, fault.fix, fault.retry_after)
    text, *rest = astuple(answer)
    return messages.Answered(text.encode(errors="surrogatepass"), *rest)
