"""Whether a page's words are its source's, in order, with none added and none left out."""

from checks.reading.wording import Wording


def departure(said: Wording, source: Wording, *, may_be_part: bool) -> int | None:
    """None if they agree, or else the offset in the page's text up to which they do."""
    ours, theirs = said.letters, source.letters
    if said.required == source.required or (may_be_part and not said.required):
        return None
    starts = [0]
    if may_be_part:
        # Each place where the first word stands; the search steps over what is optional before it.
        firsts = {ours[at] for at in _leading(said) if at < len(ours)}
        starts = [at for at, letter in enumerate(theirs) if letter in firsts]
        starts = [at for at in starts if _is_boundary(source, at)]
    pending = [(0, start) for start in reversed(starts)]
    forks: set[tuple[int, int]] = set()
    furthest = 0
    while pending:
        here, there = pending.pop()
        while True:
            if here in said.skips or there in source.skips:
                if (here, there) in forks:
                    break
                forks.add((here, there))
                pending += [(said.skips[here], there)] if here in said.skips else []
                pending += [(here, source.skips[there])] if there in source.skips else []
            furthest = max(furthest, here)
            if here == len(ours):
                if there == len(theirs) or (may_be_part and _is_boundary(source, there)):
                    return None
                break
            if there == len(theirs) or ours[here] != theirs[there]:
                break
            here, there = here + 1, there + 1
    return max((offset for at, offset in said.offsets.items() if at <= furthest), default=0)


def _leading(said: Wording) -> list[int]:
    """The starts of its tokens, up to the first that is required."""
    starts = [0]
    while starts[-1] in said.skips:
        starts.append(said.skips[starts[-1]])
    return starts


def _is_boundary(source: Wording, at: int) -> bool:
    return at in source.offsets or at == len(source.letters) or source.is_unbroken
