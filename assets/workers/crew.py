"""Who does a build's work: its own process, or workers once there is enough of it."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, as_completed
from functools import partial
from typing import Any

import dagster as dg

from assets.workers import messages
from assets.workers.tasks import answer_from
from assets.workers.team import Team
from wiki_build.build.embed import Encoding, VectorSink, batches_of, encode_shard
from wiki_build.build.extract import Reading, read_shard
from wiki_build.build.workers import Workers
from wiki_build.documents.model import Document
from wiki_build.errors import WikiError
from wiki_build.models.channel import Answer
from wiki_build.models.gateway import Send
from wiki_build.models.prompt import Prompt
from wiki_build.models.redaction import public_address
from wiki_build.project import Project
from wiki_build.settings import ModelSettings

# In characters: some tenths of a second of reading.
_READING_BATCH = 50_000


class Crew(Workers):
    def __init__(self, project: Project, instance: dg.DagsterInstance, build_run: str) -> None:
        self._settings = project.settings.workers
        self._start = partial(Team, project, instance, build_run)
        self._team: Team | None = None

    def read(
        self, readings: Sequence[Reading], advance: Callable[[int], None]
    ) -> dict[str, Document]:
        if not (team := self._team_for(sum(len(reading.text) for reading in readings))):
            return read_shard(readings, partial(advance, 1))
        documents = {}
        for result in _results(team, [messages.Read(batch) for batch in _batches(readings)]):
            documents.update(result.by_source)
            advance(len(result.by_source))
        return {reading.source: documents[reading.source] for reading in readings}

    def encode(self, encoding: Encoding, sink: VectorSink) -> None:
        if not (team := self._team_for(sum(map(len, encoding.texts.values())))):
            encode_shard(encoding, sink)
            return
        for result in _results(team, [messages.Encode(batch) for batch in batches_of(encoding)]):
            sink(result.by_key)

    def relay(self, model: ModelSettings, size: int) -> Send | None:
        # A command is logged in on this machine, and a key in an address must not travel.
        is_bound_here = model.command or public_address(model.api_base) != model.api_base
        team = None if is_bound_here else self._team_for(size)
        return partial(_send, team, model) if team else None

    def dismiss(self) -> None:
        """There is no more work, though the build goes on."""
        if self._team:
            self._team.dismiss(is_done=True)

    def close(self) -> None:
        if self._team:
            self._team.close()

    def _team_for(self, size: int) -> Team | None:
        """Once they have started, they get small piles too: they have the models loaded."""
        pays = self._settings.executor != "in_process" and size >= max(1, self._settings.min_size)
        if pays and not self._team:
            self._team = self._start()
        return self._team


def _batches(readings: Sequence[Reading]) -> Iterator[list[Reading]]:
    batch: list[Reading] = []
    size = 0
    for reading in readings:
        batch.append(reading)
        size += len(reading.text)
        if size >= _READING_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _results(team: Team, tasks: Sequence[messages.Task]) -> Iterator[Any]:
    """In the order in which they arrive."""
    return map(_result, as_completed([team.dispatcher.submit(task) for task in tasks]))


def _result(outcome: Future[messages.Result]) -> Any:
    if isinstance(result := outcome.result(), messages.Failed):
        raise WikiError(result.message)
    return result


def _send(team: Team, model: ModelSettings, prompt: Prompt[Any], limit: int, window: int) -> Answer:
    # The judge's settings have a further field, which is none of a worker's business.
    plain = ModelSettings(**{key: getattr(model, key) for key in ModelSettings.__struct_fields__})
    call = messages.Call(
        plain, prompt.instructions, prompt.data_text, prompt.response_format, limit, window
    )
    return answer_from(_result(team.dispatcher.submit(call)))
