"""The nearest of many files that go by one name, found without a look at each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from wiki_build.sources.scan import folder_of


class Namesakes:
    def __init__(self, paths: Iterable[str], folders: Sequence[str]) -> None:
        # Under each folder, the two highest of each source folder.
        self._highest: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for path in sorted(set(paths), key=lambda path: (path.count("/"), path)):
            source_folder = folder_of(path, folders)
            for above in _above(path):
                if len(highest := self._highest[above][source_folder]) < 2:
                    highest.append(path)

    def around(self, origin: str) -> set[str]:
        """A few, which include the nearest two: the way to any file goes up and then down."""
        groups = (self._highest.get(above, {}).values() for above in _above(origin))
        return {path for group in groups for paths in group for path in paths}


def _above(path: str) -> Iterator[str]:
    while path:
        yield (path := path.rpartition("/")[0])
