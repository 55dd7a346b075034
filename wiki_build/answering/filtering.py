"""The pages of some types, tags or folders."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from wiki_build.answering.results import Filters
from wiki_build.answering.snapshot import Snapshot
from wiki_build.errors import UsageError
from wiki_build.project import WIKI_FOLDER
from wiki_build.publishing.page import Card
from wiki_build.text.language import fold

_MOST_NAMED = 12
PagesByLabel = dict[str, list[str]]


def matching(snapshot: Snapshot, filters: Filters) -> frozenset[str] | None:
    """The pages that the filters let through. None stands for all."""
    wanted = {
        "type": (_types, {fold(kind) for kind in filters.types}),
        "tag": (_tags, {fold(tag).lstrip("#") for tag in filters.tags}),
        "folder": (_folders, {fold(snapshot.project.relative(f)) for f in filters.folders}),
    }
    allowed = None
    for noun, (labels, chosen) in wanted.items():
        if not chosen:
            continue
        known = snapshot.derived(labels)
        if chosen.isdisjoint(known):
            choices = ", ".join(sorted(known.keys() - {"."}, key=_shallow_first)[:_MOST_NAMED])
            raise UsageError(
                f"No page has the {noun} {' or '.join(sorted(chosen))}. "
                + (f"Choose from those in use, such as: {choices}." if known else "None has one.")
            )
        pages = frozenset(page for label in chosen for page in known.get(label, ()))
        allowed = pages if allowed is None else allowed & pages
    return allowed


def _types(snapshot: Snapshot) -> PagesByLabel:
    return _by_label(snapshot, lambda card: [fold(card.type)])


def _tags(snapshot: Snapshot) -> PagesByLabel:
    """A nested tag also counts as each of those above it."""
    return _by_label(snapshot, lambda card: _ancestry(fold(tag).lstrip("#") for tag in card.tags))


def _folders(snapshot: Snapshot) -> PagesByLabel:
    """From the project, and from wiki/ or its source folder."""
    tops = (*snapshot.generation.source_folders, WIKI_FOLDER)

    def folders(card: Card) -> set[str]:
        paths = (*card.sources, f"{WIKI_FOLDER}/{card.path}")
        forms = {path.removeprefix(f"{top}/") for path in paths for top in tops}
        return {".", *_ancestry(map(fold, (*paths, *forms)))}

    return _by_label(snapshot, folders)


def _by_label(snapshot: Snapshot, labels_of: Callable[[Card], Iterable[str]]) -> PagesByLabel:
    found = defaultdict(list)
    for page, card in snapshot.cards.items():
        for label in labels_of(card):
            found[label].append(page)
    return dict(found)


def _ancestry(paths: Iterable[str]) -> set[str]:
    split = (path.split("/") for path in paths)
    return {"/".join(parts[:count]) for parts in split for count in range(1, len(parts) + 1)}


def _shallow_first(label: str) -> tuple[bool, int, str]:
    return "." in label.rpartition("/")[2], label.count("/"), label
