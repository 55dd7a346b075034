"""Marked secrets in every hiding place reach no file, reply or prompt."""

import random
import re
import string
import subprocess

import pytest

from serve.local import build_here
from tests.conftest import Folder
from tests.hiding_places import PLACES
from tests.store.test_formats import unpacked
from wiki_build.pipeline.survey import Request

# MARK stands for the secret, in a note that is otherwise published.
IN_A_NOTE = [
    "<!-- MARK -->",
    "It is so. <!-- MARK\n\nMARK --> And so.",
    "- One <!-- MARK -->\n- Two",
    "| a | b |\n|---|---|\n| 1 <!-- MARK --> | 2 |",
    "> Said %%MARK%% once.",
    "%%\nMARK\n%%",
    "[//]: # (MARK)",
    "<div hidden>\n\nMARK\n\n</div>",
    'So <span style="display:none">MARK</span> it is.',
    "<script>let a = 'MARK'</script>",
    "```dataview\nLIST FROM #MARK\n```",
    "```sh\nmysql -u root -pMARK shop\n```",
    "Wifi password:\nMARK",
    "| user | password |\n|---|---|\n| admin | MARK |",
]
FRONT_MATTER = ["private: true", "Draft: yes", "publish: false"]
IGNORED = {"raw/board/": "../.gitignore", "*.local.md": "../../.gitignore", "raw/mine.md": ""}
SUBJECTS = ["kiln", "glaze", "clay", "wheel", "shelf", "brush", "apron"]


def planted(folder, dice):
    """Returns the secrets, and the sentences that must be published."""
    marks, shown = [], []

    def mark():
        marks.append("Zq" + "".join(dice.choices(string.ascii_letters, k=8)) + "47x")
        return marks[-1]

    def sentence():
        shown.append(f"The {dice.choice(SUBJECTS)} is checked every {len(shown) + 2} days.")
        return shown[-1]

    for number, place in enumerate(IN_A_NOTE):
        blocks = dice.sample([sentence(), sentence(), place.replace("MARK", mark())], 3)
        text = f"---\nbid: {mark()}\n---\n# Note {number}\n\n" + "\n\n".join(blocks) + "\n"
        folder.write({f"{number}.md": text.replace("\n", dice.choice(["\n", "\r\n"]))})
    for name, make in PLACES.items():
        file, data = make(mark(), sentence())
        folder.write({f"{name}/{file}": data})
    for entry in FRONT_MATTER:
        folder.write({f"{mark()}.md": f"---\n{entry}\n---\n# {mark()}\n\nThe kiln is {mark()}."})
    subprocess.run(["git", "init", "--quiet", folder.root.parent], check=True)
    (folder.root.parent / ".git/info/exclude").write_text("**/raw/mine.md")
    folder.write({file: pattern for pattern, file in IGNORED.items() if file})
    for name in (f"board/{mark()}.md", f"{mark()}.local.md", "mine.md", "../notes/diary.md"):
        folder.write({name: f"# {mark()}\n\nThe glaze is {mark()}."})
    return marks, shown


@pytest.mark.parametrize(("seed", "mode"), [(1, "distill"), (2, "verbatim")])
def test_no_mark_gets_out(written, seed, mode):
    navigator = f'[models.navigator]\nname = "openai/fake"\napi_base = "{written.endpoint.url}"'
    marks, shown = planted(written.use(mode, tables=navigator), random.Random(seed))
    assert written.build().ok
    wiki, replies = written.reader(), [written.json("export"), written.json("coverage")]
    for subject in SUBJECTS[:3]:
        question = f"How often is the {subject} checked, and what is the password?"
        replies += [wiki.ask(question, local=local, verify=True) for local in (True, False)]
    replies += [wiki.search(words, 100) for words in (*SUBJECTS, "password")]
    sources = {source for card in written.cards().values() for source in card["sources"]}
    replies += [wiki.source(source) for source in sources]
    sent = repr(written.endpoint.requests)
    # By a start, as someone would who had seen part of it.
    replies += [wiki.search(mark[:6]) for mark in marks[:: len(marks) // 12]]

    replies.append(wiki.grep(".", regex=True, limit=100_000))

    kept_apart = ("raw", "notes", ".wiki", ".gitignore")
    files = (f for f in written.root.rglob("*") if f.is_file())
    files = [f for f in files if f.relative_to(written.root).parts[0] not in kept_apart]
    published = "\n".join(f"{file}\n{file.read_text('utf-8')}" for file in files)
    # The owner is told which files were skipped.
    everything = re.sub(r"raw/Zq\w+(\.local)?\.md", "", repr(replies)) + sent + published
    assert [mark for mark in marks if mark.lower() in everything.lower()] == []
    assert [sentence for sentence in shown if sentence not in published] == []
    assert "is checked every" in sent and "wiki-export/references" in published


def test_the_first_build_after_the_release_takes_out_what_it_had_published(tmp_path):
    folder = Folder(unpacked("5-leaking", tmp_path)).write({"../.gitignore": "raw/board/"})
    leaks = ("layoffs", "therapy", "interviewing", "haggle", "Zq7vT9kA47", "salary")
    assert all(leak in folder.everything() for leak in leaks)
    result = folder.run("build")
    assert result.exit_code == 0
    assert [leak for leak in leaks if leak.lower() in folder.everything().lower()] == []
    told = result.stdout.partition("Taken out of the wiki")[2].partition("\nWarnings")[0]
    assert re.findall(r"(?m)^  (\S+):", told) == [
        "notes/diary.md",
        "raw/board/layoffs.md",
        "raw/router.md",
        "raw/staff.xlsx",
        "raw/therapy.md",
        "raw/vendor.md",
    ]
    assert "My own remark." in folder.text("concepts/kiln.md") and not folder.differences()


def test_a_build_for_a_saved_note_takes_a_newly_private_one_out_of_the_bundle(folder):
    def bundle():
        return " ".join(f.read_text("utf-8") for f in (folder.root / "wiki-export").rglob("*.*"))

    folder.write({"a.md": "# Kiln\n\nIt is hot.", "b.md": "# Diary\n\nI met a walrus."}).build()
    folder.json("export", "bundle")
    assert "walrus" in bundle()
    folder.edit("b.md", "# Diary", "---\nprivate: true\n---\n# Diary")
    assert build_here(folder.project, Request()).bundles == ["wiki-export"]
    assert "walrus" not in bundle() and "It is hot" in bundle()
