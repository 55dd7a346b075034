"""The sources of `benchmarks.kills`, and what a person does to them between two builds."""

import itertools
from collections import Counter

_THINGS = ["kiln", "glaze", "ferry", "beehive", "loom", "orchard", "gauge", "anchor", "forge"]
_VERBS = ["is kept near", "was moved behind", "costs more than", "depends on"]
_FIRST, _FEWEST, _MOST = 5, 4, 10
_CHANGES = ["edit"] * 4 + ["add", "add", "delete", "move", "revert", "type", "type", "nothing"]


class Editor:
    """No two sentences are the same, so a question that comes twice was paid for twice."""

    def __init__(self, root, dice):
        self._root, self._dice, self._numbers = root, dice, itertools.count(1)
        self._earlier = {}
        self.remarks, self.changes = [], Counter()
        (root / "raw").mkdir()
        for _ in range(_FIRST):
            self._add()

    def change(self):
        files, action = sorted(self._root.glob("raw/*.md")), self._dice.choice(_CHANGES)
        file = self._dice.choice(files)
        pages = sorted(self._root.glob("wiki/concepts/*.md"))
        if action == "add" and len(files) < _MOST:
            self._add()
        elif action == "delete" and len(files) > _FEWEST:
            file.unlink()
        elif action == "move":
            file.rename(file.with_name(f"moved-{next(self._numbers)}.md"))
        elif action == "revert" and file in self._earlier:
            file.write_text(self._earlier.pop(file))
        elif action == "type" and pages:
            self._type(self._dice.choice(pages))
        elif action != "nothing":
            action = "edit"
            self._edit(file)
        self.changes[action] += 1

    def _add(self):
        # Sources with one title are merged into one page.
        title = f"{self._dice.choice(_THINGS).title()} {self._dice.choice(['care', 'records'])}"
        blocks = [f"# {title}", *(self._sentence() for _ in range(3))]
        (self._root / f"raw/note-{next(self._numbers)}.md").write_text("\n\n".join(blocks))

    def _edit(self, file):
        self._earlier[file] = file.read_text()
        blocks = self._earlier[file].split("\n\n")
        at = self._dice.randrange(1, len(blocks))
        blocks[at : at + (len(blocks) > 5 or self._dice.randrange(2))] = [self._sentence()]
        file.write_text("\n\n".join(blocks))

    def _type(self, page):
        remark = f"My remark number {next(self._numbers)} stands here."
        head, rule, rest = page.read_text("utf-8").rpartition("\n\n## Sources")
        if rule:
            head, related, rows = head.partition("\n\n## Related")
            page.write_text(f"{head}\n\n{remark}{related}{rows}{rule}{rest}", "utf-8")
            self.remarks.append(remark)

    def _sentence(self):
        one, other = self._dice.sample(_THINGS, 2)
        return f"The {one} {self._dice.choice(_VERBS)} the {other}, by entry {next(self._numbers)}."
