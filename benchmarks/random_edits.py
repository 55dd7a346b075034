"""Made-up sources, and what a person does to them, to the pages and to the settings."""

import itertools
import re
from collections import Counter

SUBJECTS = ["Kiln", "Glaze", "Harbour Office", "Tide table", "Bee hive", "Ferry", "Loom", "Summary"]
SUBJECTS += ["Orchard", "Anchor chain", "Forge", "Rain gauge", "绿茶", "龙井", "热泵", "网关"]
# A sentence has a number of its own, by which it is found again on a page.
ENTRY = re.compile(r"(?<=entry )\d+|(?<=记录)\d+")
_VERBS = ["is kept near", "was moved behind", "costs more than", "depends on"]
_FIRMS = ["Brindle Works", "Osprey Mill", "Tarn Foundry", "Quillon Yard"]
_MODULES = ["furnace", "gauge", "valve"]
_STEMS = ["log", "kiln", "茶", "plan", "01-start", "02-next", "03-end", "ch01-00-firing"]
_PATHS = [
    *(f"{folder}{stem}.md" for folder in ("", "north/", "south/") for stem in _STEMS),
    *(f"{module}.py" for module in _MODULES),
    *("ch01-01-cones.md", "gauges.html", "north/ferry.html", "diary.txt"),
]
# Files that sources point to, and which are no sources.
_OTHERS = {"raw/plan.png": b"\x89PNG", "outside.txt": b"No source."}
_OWN_PAGES = ["wiki/concepts/own-page.md", "wiki/mine/我的.md"]
_SETTINGS = {
    "flavor": ['"markdown"', '"github"', '"obsidian"'],
    "links.limit": [2, 3, 8],
    "links.min_confidence": [0.5, 0.6],
    "pages.min_size": [50, 50, 600],
    "pages.split_size": [100, 300, 3000],
    "index.split_above": [10, 1000],
}
_WEIGHTS = {"edit": 16, "add": 4, "delete": 3, "move": 3, "revert": 3, "retitle": 3}
_WEIGHTS |= {"remark": 3, "reword": 2, "strike": 1, "field": 2, "move_page": 1}
_WEIGHTS |= {"delete_page": 1, "own_page": 2, "other_file": 1, "setting": 1}
_FEWEST, _MOST = 4, 25


class Editor:
    """No two sentences are the same, so a question that comes twice was paid for twice."""

    def __init__(self, root, dice, sources, fixed_settings=""):
        self._root, self._dice, self._numbers = root, dice, itertools.count(1000)
        self._fixed_settings, self._earlier = fixed_settings, {}
        self._settings = {key: dice.choice(values) for key, values in _SETTINGS.items()}
        # What was typed into pages, and the entries that a person has made their own by rewording.
        self.remarks, self.reworded = [], set()
        # By entry, how often its file was moved with an edit, which may make it another source.
        self.remade = Counter()
        self.counts = Counter()
        self._save_settings()
        for _ in range(sources):
            self._add()

    def change(self, kinds=tuple(_WEIGHTS)):
        """Makes one edit, and says which."""
        while True:
            (kind,) = self._dice.choices(kinds, [_WEIGHTS[kind] for kind in kinds])
            if what := getattr(self, f"_{kind}")():
                self.counts[kind] += 1
                return f"{kind} {what}"

    def sources(self):
        return [f"raw/{path}" for path in _PATHS if (self._root / "raw" / path).exists()]

    def own_pages(self):
        return [path for path in _OWN_PAGES if (self._root / path).exists()]

    def entries(self):
        """Each with the text of its source."""
        return {n: text for text in map(self._read, self.sources()) for n in ENTRY.findall(text)}

    # Each edit returns what it touched, or nothing if it is not possible now.

    def _add(self):
        if len(self.sources()) < _MOST:
            path = self._dice.choice(self._free_paths())
            # Sources with one title have one subject, which a writer merges.
            blocks = [self._title(path)] * (self._dice.random() < 0.85)
            blocks += [self._paragraph(path)]
            blocks += [self._block(path) for _ in range(self._dice.randrange(1, 6))]
            return self._write(path, "\n\n".join(blocks))
        return None

    def _edit(self, path=None):
        blocks = self._read(path := path or self._source()).split("\n\n")
        at = self._dice.randrange(1, len(blocks) + 1)
        # An empty block only shifts the lines below it.
        new = self._dice.choice([[], [""], [self._block(path)], [self._block(path)]])
        blocks[at : at + (len(blocks) > 8 or self._dice.randrange(2))] = new
        return self._write(path, "\n\n".join(blocks))

    def _retitle(self):
        first, _, rest = self._read(path := self._source()).partition("\n\n")
        kept = [first] * bool(ENTRY.search(first))
        return self._write(path, "\n\n".join([self._title(path), *kept, rest]))

    def _delete(self):
        if len(self.sources()) > _FEWEST:
            path = self._source()
            self._earlier[path] = self._read(path)
            (self._root / path).unlink()
            return path
        return None

    def _move(self):
        old = self._source()
        if free := [path for path in self._free_paths() if path[-3:] == old[-3:]]:
            self._rename(old, new := self._dice.choice(free))
            self._earlier.pop(old, None)
            self._earlier.pop(new, None)
            entries = ENTRY.findall(self._read(new))
            is_edited = self._dice.random() < 0.4 and self._edit(new)
            self.remade.update(entries if is_edited else ())
            return f"{old} to {new}{', with an edit' * bool(is_edited)}"
        return None

    def _revert(self):
        """It also brings back a source that was deleted."""
        if self._earlier:
            path = self._dice.choice(sorted(self._earlier))
            return self._write(path, self._earlier.pop(path))
        return None

    def _remark(self):
        remark = f"My remark number {next(self._numbers)} stands here."
        if path := self._retype(lambda line: f"{line}\n\n{remark}"):
            self.remarks.append(remark)
        return path

    def _reword(self):
        def reworded(line):
            self.reworded.update(ENTRY.findall(line))
            return line.replace(", by entry", ", I think, by entry").replace("，见", "，大概见")

        return self._retype(reworded)

    def _strike(self):
        return self._retype(lambda line: "")

    def _field(self):
        if path := self._page():
            field = self._dice.choice(["title", "title", "category", "summary"])
            line = f"{field}: My {self._dice.choice(SUBJECTS)}"
            text = re.sub(rf"(?m)^{field}: .*(\n  .*)*", line, self._read(path), count=1)
            return self._write(path, text) and f"{field} of {path}"
        return None

    def _move_page(self):
        if path := self._page():
            self._rename(path, new := f"wiki/concepts/moved-{next(self._numbers)}.md")
            return f"{path} to {new}"
        return None

    def _delete_page(self):
        if path := self._page():
            # One that no build has seen goes with the file.
            self.remarks = [remark for remark in self.remarks if remark not in self._read(path)]
            (self._root / path).unlink()
            return path
        return None

    def _own_page(self):
        path = self._dice.choice(_OWN_PAGES)
        if path in self.own_pages() and self._dice.random() < 0.4:
            (self._root / path).unlink()
            return f"{path} goes"
        title = self._dice.choice(["Own page", "Own page", *SUBJECTS[:2]])
        one, other = self._dice.sample(SUBJECTS, 2)
        return self._write(path, f"# {title}\n\nI keep the {one} dry, as [[{other}]] needs.\n")

    def _other_file(self):
        file = self._root / (path := self._dice.choice(sorted(_OTHERS)))
        if file.exists():
            file.unlink()
        else:
            file.write_bytes(_OTHERS[path])
        return path

    def _setting(self):
        key = self._dice.choice(sorted(_SETTINGS))
        self._settings[key] = self._dice.choice(_SETTINGS[key])
        return self._save_settings() and f"{key} = {self._settings[key]}"

    def _save_settings(self):
        rows = "".join(f"{key} = {value}\n" for key, value in self._settings.items())
        return self._write("wiki.toml", rows + self._fixed_settings)

    def _retype(self, change):
        """Changes a line of a page that has a source's statement."""
        if not (path := self._page()):
            return None
        lines = self._read(path).split("\n")
        body = range(lines.index("---", 1), len(lines))
        body = itertools.takewhile(lambda n: not re.match("## (Related|相关)", lines[n]), body)
        if cited := [n for n in body if ENTRY.search(lines[n]) and re.search(r"L\d", lines[n])]:
            at = self._dice.choice(cited)
            lines[at] = change(lines[at])
            return self._write(path, "\n".join(lines)) and f"{path}:{at + 1}"
        return None

    def _page(self):
        files = (file for file in self._root.glob("wiki/*/*.md") if file.parent.name != "sources")
        paths = sorted({file.relative_to(self._root).as_posix() for file in files} - {*_OWN_PAGES})
        paths = [path for path in paths if "\nsources:" in self._read(path)]
        return paths and self._dice.choice(paths)

    def _source(self):
        return self._dice.choice(self.sources())

    def _free_paths(self):
        return sorted({f"raw/{path}" for path in _PATHS} - {*self.sources()})

    def _read(self, path):
        return (self._root / path).read_text("utf-8")

    def _write(self, path, text):
        before = self._read(path) if (file := self._root / path).exists() else None
        if text == before:
            return None
        if before and path.startswith("raw/"):
            self._earlier[path] = before
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
        return path

    def _rename(self, old, new):
        (self._root / new).parent.mkdir(exist_ok=True)
        (self._root / old).rename(self._root / new)

    def _title(self, path):
        forms = {"md": "# {}", "py": '"""{}."""', "html": "<h1>{}</h1>", "txt": "{}"}
        return forms[path.rpartition(".")[2]].format(self._dice.choice(SUBJECTS))

    def _block(self, path):
        subject, module = self._dice.choice(SUBJECTS), self._dice.choice(_MODULES)
        others = {
            "md": [f"## {subject}", f"## {subject}", f"### {subject}"],
            "py": [f"from {module} import {module.title()}"],
            "html": [f"<h2>{subject}</h2>"],
            "txt": [""],
        }[path.rpartition(".")[2]]
        return self._dice.choice(others) if self._dice.random() < 0.3 else self._paragraph(path)

    def _paragraph(self, path):
        said, target = self._sentence(), self._dice.choice(_PATHS)
        one, module = self._dice.choice(SUBJECTS), self._dice.choice(_MODULES)
        if path.endswith(".py"):
            name = self._dice.choice([path[4:-3], f"{module}Part"]).title()
            return f'class {name}:\n    """{said}"""'
        if path.endswith(".html"):
            return f'<p>{said} See <a href="{target}">{one}</a>.</p>'
        if path.endswith(".txt"):
            return said
        pointers = [
            *(f"[[{one}]]", f"[it](/{target}#{one.split()[0]})", f"[this]({target})"),
            *(f"`{module.title()}`", f"the {self._dice.choice(_FIRMS)}", "[[Own page]]"),
            self._dice.choice(["![the plan](plan.png)", "[a file](../outside.txt)"]),
        ]
        if self._dice.random() < 0.6:
            said = f"{said[:-1]}, as {self._dice.choice(pointers)} says."
        return self._dice.choice(["{}"] * 5 + ["- {}", "> {}", "```\n{}\n```"]).format(said)

    def _sentence(self):
        (one, other), number = self._dice.sample(SUBJECTS, 2), next(self._numbers)
        if not one.isascii():
            return f"{one}不同于{other}，见记录{number}。"
        return f"The {one} {self._dice.choice(_VERBS)} the {other}, by entry {number}."
