"""Mining on a schedule, and what it has to say."""

from wiki_build.errors import WikiError
from wiki_build.ledger.records import NewsItem
from wiki_build.ledger.store import open_ledger
from wiki_build.mining.run import mine
from wiki_build.project import Project
from wiki_build.unattended.turns import Outcome, Turn, add_news

_MOST_NAMED = 10


def mine_on_schedule(project: Project, turn: Turn) -> Outcome:
    mined, lines = mine(project, schedule=turn.name), []
    for outcome, label in (("kept", "Kept from chats"), ("review", "For `wiki review`")):
        if titles := [excerpt.title for excerpt in mined.having(outcome)]:
            rest = f" and {len(titles) - _MOST_NAMED} more" * (len(titles) > _MOST_NAMED)
            lines.append(f"{label} ({len(titles)}): {'; '.join(titles[:_MOST_NAMED])}{rest}")
    text, now = "\n".join(lines), project.clock().timestamp()
    news = NewsItem(now, turn.name, text, cost=mined.model.cost) if lines else None
    if not mined.failed:
        return Outcome(text, news)
    # The next try will not find again what this one did.
    if news and project.settings.schedules[turn.name].tell:
        with open_ledger(project.ledger_file, write=True) as ledger, ledger.transaction():
            add_news(ledger, news)
    first, more = mined.failed[0], len(mined.failed) - 1
    raise WikiError(f"{first.path} {first.reason}" + f" And {more} more failed." * bool(more))
