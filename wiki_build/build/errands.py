"""Consulting the writer outside a build, under the same caps and with its replies stored alike."""

from wiki_build.build.consulting import Consultation, Desk
from wiki_build.build.progress import Progress
from wiki_build.build.queueing import Turns
from wiki_build.hashing import digest_value
from wiki_build.ledger.spending import spent_on
from wiki_build.ledger.store import Ledger
from wiki_build.models.budget import Budget
from wiki_build.models.gateway import Gateway
from wiki_build.project import Project
from wiki_build.settings import ModelSettings
from wiki_build.writing.replies import Replies


def writer_for(
    kind: str,
    instructions: str,
    model: ModelSettings,
    project: Project,
    ledger: Ledger,
    turns: Turns,
    progress: Progress,
) -> Consultation:
    """For one kind of reply. The caller holds the writer's lock, as a build numbers replies too."""
    recipe = digest_value([model.name, model.command, instructions])[:12]
    today = project.clock().date().isoformat()
    gateway, replies = Gateway("writer", model), Replies(ledger.replies.all(), [recipe], ())
    budget = Budget(turns.budget, spent_on(ledger, today), gateway.cost)
    desk = Desk(ledger, today, progress, replies, budget, turns, has_stand_ins=False)
    return Consultation(desk, gateway, {kind: instructions}, {kind: recipe}, "ask")
