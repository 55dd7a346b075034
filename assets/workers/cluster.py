"""Celery on RabbitMQ, which hands a task out again when its worker dies or falls silent."""

import json
import multiprocessing
import os
import ssl
import time
from collections.abc import Callable
from concurrent import futures
from contextlib import ExitStack, suppress
from typing import Any

import amqp
import celery
import kombu

from assets.workers import tasks
from assets.workers.pool import Pool
from wiki_build.errors import WikiError
from wiki_build.models.channel import Answer, public_address
from wiki_build.models.gateway import Send
from wiki_build.processes import end_with
from wiki_build.settings import BROKER_VARIABLE, broker_url
from wiki_build.settings.models import ModelSettings

# How many of each queue's tasks a worker takes at once. Requests only wait.
_AT_ONCE = {"wiki.compute": 1, "wiki.ask": 32}
# RabbitMQ refuses a message of 16 MiB, so the build does a larger task itself.
_LARGEST = 16_000_000
_URL = broker_url()
_TLS = {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": _URL.hostname}
_threads = futures.ThreadPoolExecutor(64)
_app = celery.Celery(
    backend="rpc://",
    broker_read_url=_URL.geturl(),
    broker_write_url=_URL.geturl(),
    broker_use_ssl=_URL.scheme == "amqps" and _TLS,
    broker_heartbeat=15,
    broker_connection_max_retries=None,
    broker_transport_options={"confirm_publish": True},
    task_queues=[kombu.Queue(name, routing_key=name, expires=3600) for name in _AT_ONCE],
    task_default_delivery_mode="transient",
    task_acks_late=True,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
)


class Cluster(Pool):
    def relay(self, model: ModelSettings, size: int) -> Send | None:
        # A command is logged in on this machine, and a key in an address must not travel.
        if model.command or public_address(model.api_base) != model.api_base or not self.pays(size):
            return None
        # The judge's settings have a further field.
        own = ModelSettings(**{key: getattr(model, key) for key in ModelSettings.__struct_fields__})
        return lambda p, most, window: self.run(
            Answer, tasks.Ask(own, most, window, p.instructions, p.data_text, p.response_format)
        )

    def send(self, version: str, task: tasks.Json) -> tasks.Json:
        if len(json.dumps(task)) > _LARGEST:
            return tasks.perform(version, task)
        queue = _app.amqp.queues["wiki.ask" if task["type"] == "Ask" else "wiki.compute"]
        try:
            with _app.connection_for_write() as broker, ExitStack() as stack:
                # Left open, it would take the results of the next thread that has this one's id.
                _app.backend.result_consumer.start(None)
                stack.callback(_app.backend.result_consumer.stop)
                options = {"queue": queue, "connection": broker, "retry": False}
                result, attended = None, time.monotonic()
                while not self.failure:
                    result = result or _work.apply_async((version, task), **options)
                    with suppress(celery.exceptions.TimeoutError):
                        return result.get(timeout=1) or tasks.perform(version, task)
                    if queue(broker).queue_declare().consumer_count:
                        attended = time.monotonic()
                    elif (seconds := time.monotonic() - attended) > 2 * self.settings.patience:
                        fix = f"Start one with `wiki worker` and the same {BROKER_VARIABLE}."
                        self.failure = f"No worker has answered for {seconds:.0f} s. {fix}"
        except (OSError, RuntimeError, amqp.AMQPError, celery.exceptions.OperationalError) as error:
            fix = f"Start it, or correct {BROKER_VARIABLE}."
            self.failure = f"RabbitMQ at {_URL.hostname} cannot be used ({error}). {fix}"
        raise WikiError(self.failure)


@_app.task(bind=True, name="wiki.work", autoretry_for=[OSError], retry_backoff=True)  # type: ignore
def _work(self: Any, version: str, task: tasks.Json) -> tasks.Json | None:
    """Every release must keep these parameters, so that a mismatch can be named."""
    # The queue for the result goes when its build does, and then the task is dropped.
    with _app.connection_for_read() as broker, suppress(amqp.NotFound):
        results = kombu.Queue(self.request.reply_to, channel=broker.default_channel)
        results.queue_declare(passive=True)
        if self.request.delivery_info["redelivered"]:
            if self.request.retries + 1 >= tasks.MOST_LOSSES:
                return {"error": tasks.LOST}
            raise self.retry(countdown=0)  # Celery counts retries, but not deliveries.
        outcome = _threads.submit(tasks.perform, version, task)
        while not futures.wait([outcome], timeout=1).done:
            with suppress(OSError, amqp.ConnectionError):  # The outcome may still be wanted.
                results.queue_declare(passive=True)
        return outcome.result() if len(json.dumps(outcome.result())) <= _LARGEST else None
    return None


def serve(on_ready: Callable[[], None]) -> None:
    """Each queue has a process, since Celery limits the tasks of a process and not of a queue."""
    multiprocessing.Process(target=_consume, args=("wiki.ask", os.getpid()), daemon=True).start()
    celery.signals.worker_ready.connect(lambda **_: on_ready(), weak=False)
    _consume("wiki.compute")


def _consume(queue: str, parent: int | None = None) -> None:
    if parent:
        end_with(parent)
    own = {"quiet": True, "redirect_stdouts": False, "without_gossip": True, "without_mingle": True}
    worker = _app.Worker(queues=[queue], pool="threads", concurrency=_AT_ONCE[queue], **own)
    worker.start()
    raise SystemExit(worker.exitcode)
