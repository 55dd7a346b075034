"""The job `work`: one step for each worker. It lasts for a build, so that models load once."""

import os
import socket
from typing import Any

import dagster as dg

from assets.workers.database import cluster_url
from assets.workers.mailbox import Mailbox
from assets.workers.shift import Shift

BOX_TAG = "wiki/mailbox"
PATIENCE_TAG = "wiki/patience"
LAUNCH_TAG = "wiki/launch"
BUILD_TAG = "wiki/build_run"
# Set for the processes that a build starts on its own machine.
MAILBOX_VARIABLE = "WIKI_MAILBOX_URL"


def mailbox_named(name: str) -> Mailbox:
    return Mailbox(os.environ.get(MAILBOX_VARIABLE) or cluster_url(), name)


@dg.op(out=dg.Out(dg.Nothing))
def worker(context: dg.OpExecutionContext) -> dg.Output[None]:
    """Reads sources, calls models and embeds passages, as the build sends them."""
    name = f"{socket.gethostname()}:{os.getpid()}"
    tags = context.run.tags
    mailbox = mailbox_named(tags[BOX_TAG])
    shift = Shift(mailbox, name, float(tags[PATIENCE_TAG]), int(tags[LAUNCH_TAG]))
    context.log.info("The worker is %s.", name)
    try:
        shift.work()
    finally:
        mailbox.disconnect()
    return dg.Output(None, metadata={"worker": name, **shift.tally})


class _NoOutputs(dg.IOManager):
    """Dagster's default would want a folder that all machines share."""

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        """Results go through the mailbox."""

    def load_input(self, context: dg.InputContext) -> None:
        """Tasks come through the mailbox."""


def work_job(executor: str, count: int) -> dg.JobDefinition:
    @dg.job(
        name="work",
        description="The workers of one build.",
        executor_def=_executor(executor, count),
        resource_defs={"io_manager": _NoOutputs()},
    )
    def work() -> None:
        for number in range(1, count + 1):
            worker.alias(f"worker_{number}")()

    return work


def portable_job(executor: str, count: int) -> Any:
    """In the form from which another process can make it again."""
    arguments = {"executor": executor, "count": count}
    return dg.build_reconstructable_job(__name__, "work_job", reconstructable_kwargs=arguments)


def _executor(executor: str, count: int) -> dg.ExecutorDefinition:
    if executor == "processes":
        return dg.multiprocess_executor.configured({"max_concurrent": count})
    from dagster_celery import celery_executor

    from assets.workers.broker import celery_options

    # Not in the run's config, which is stored and shown, since the address holds a password.
    return celery_executor.configured(celery_options())
