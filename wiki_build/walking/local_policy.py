"""Walking without a chat model: always to the page that the scorer scores highest."""

from wiki_build.walking.explorer import Explorer
from wiki_build.walking.walk import Walk


def walk_locally(walk: Walk) -> None:
    """Steps are pure computation, so explorers take turns, and the outcome is always the same."""
    scorer = walk.scorer
    entries = scorer.options([], walk.explorers)
    explorers = [Explorer(walk, n, scorer.query.text) for n, _ in enumerate(entries, 1)]
    for explorer, entry in zip(explorers, entries, strict=True):
        explorer.go(entry.page, "", walk.say("among the best search hits"))
    # One that is out of pages may get more, when the first joins another's page and saves its own.
    while sum(map(_advance, explorers)):
        walk.report()


def _advance(explorer: Explorer) -> bool:
    walk, read = explorer.walk, explorer.walk.read
    if explorer.number == 1 and len(explorer.route) >= walk.pages_each:
        walk.dismiss(1)
    if not (explorer.pages_left and walk.is_out(explorer.number)):
        return False
    # The first keeps to the route that it would take alone. The others put their own pages
    # ahead of all but its entry, and so follow links that it would not.
    known = explorer.route
    if explorer.number > 1:
        known = [*dict.fromkeys([next(iter(read)), *explorer.route, *read])]
    options = walk.scorer.options(known, len(read) + 1)
    best = next((o for o in options if explorer.number == 1 or o.page not in read), None)
    if best is None:
        return False
    if best.page in read:
        explorer.route.append(best.page)  # Another has read it, and all know what it says.
        return True
    reason = "" if best.origin else walk.say("the best hit for what is still open")
    return explorer.go(best.page, best.origin, reason)
