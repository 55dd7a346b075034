import os
import shutil
import subprocess
from datetime import datetime

import pytest

from tests.conftest import Folder
from wiki_build.files import make_state_folder
from wiki_build.ingest.tracking import SourceChanges
from wiki_build.pages.rendering.listings import PageChanges, log_entry
from wiki_build.pipeline import git as running
from wiki_build.pipeline.git import commit_build, commit_message
from wiki_build.project import Project

FIRST = ["wiki.toml", "wiki/concepts/茶 [1].md", "wiki/index.md"]


def entry(added=(), changed=(), adopted=(), written=(), removed=()):
    sources = SourceChanges(added=list(added), changed=list(changed))
    pages = PageChanges(adopted, written, removed, ())
    return log_entry(datetime(2030, 1, 1, 9), sources, pages, "all ten passed")


class Tree:
    """A folder, as a build and a user leave it."""

    def __init__(self, root):
        self.root = root

    def write(self, *names, text="Text.\n"):
        for name in names:
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text, "utf-8")
        return self

    def built(self):
        make_state_folder(self.root / ".wiki")
        return self.write("raw/a.md", ".wiki/cache/x", *FIRST).configure("")

    def configure(self, text):
        return self.write("wiki.toml", text=f"git = true\n{text}")

    def git(self, *arguments):
        user = ["-c", "user.name=Ann", "-c", "user.email=ann@example.test"]
        command = ["git", "-C", self.root, "-c", "core.quotePath=false", *user, *arguments]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def commit(self, message=""):
        return commit_build(Project.open(self.root), message)

    def committed(self):
        return self.git("ls-tree", "-r", "--name-only", "HEAD").splitlines()

    def count(self):
        return len(self.git("log", "--oneline").splitlines())

    def script(self, name, body):
        self.write(name, text=f"#!/bin/sh\n{body}\n")
        (self.root / name).chmod(0o755)
        return self.root / name


@pytest.fixture
def tree(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_") or name == "EMAIL"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    return Tree(tmp_path / "project").built()


@pytest.fixture
def pending(tree):
    """One commit is made, and a new page waits."""
    assert tree.commit() is None
    return tree.write("wiki/new.md")


def test_the_first_build_starts_a_repository(tree):
    tree.write("dagster.yaml", "notes/edits/a.md", "notes/b.md")
    tree.write("wiki/.obsidian/keys.json", "wiki/concepts/.wiki-build.tmp")
    message = entry(added=[f"raw/{'long ' * 10}{n}.md" for n in range(4000)], written=["a.md"])
    assert tree.commit(message) is None
    assert tree.committed() == ["dagster.yaml", "notes/edits/a.md", *FIRST]
    assert tree.git("log", "--format=%an|%cn|%s|%b") == (
        f"wiki-build|wiki-build|Build: ingest 4000 sources, write 1 page|{message}\n\n"
    )


def test_nothing_is_done_unless_it_is_asked_for(tree):
    assert tree.write("wiki.toml", text="").commit() is None
    assert not (tree.root / ".git").exists()


def test_no_change_is_no_commit_and_a_deletion_is_one(tree):
    tree.write("notes/edits/a.md").commit()
    tree.write("raw/b.md")
    tree.write("wiki/index.md", text="Staged, then undone.").git("add", "wiki")
    assert tree.write("wiki/index.md").commit(entry()) is None
    assert tree.count() == 1
    shutil.rmtree(tree.root / "wiki/concepts")
    shutil.rmtree(tree.root / "notes")
    assert tree.commit() is None
    assert tree.committed() == ["wiki.toml", "wiki/index.md"]


def test_in_a_larger_repository_the_users_work_is_left_as_it_is(tree, monkeypatch, tmp_path):
    tree.git("init")
    for setting in ("user.name Bo", "user.email bo@example.test", "commit.cleanup strip"):
        tree.git("config", *setting.split())
    tree.git("add", ".")
    tree.git("commit", "-m", "Begin")
    tree.write("staged.py", "wiki/index.md", text="Staged.").git("add", ".")
    tree.write("staged.py", "raw/a.md", text="Changed.")
    inner = Tree(tree.root / "我的 [w]iki*").built().write("wiki/.obsidian/a.json")
    with monkeypatch.context() as patch:
        for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"):
            patch.setenv(name, str(tmp_path / "elsewhere"))
        assert inner.commit(entry(changed=["raw/a.md"])) is None
    assert not (tmp_path / "elsewhere").exists()
    assert inner.committed() == FIRST
    assert tree.git("log", "-1", "--format=%an %B").startswith("Bo Build: update raw/a.md\n\n## ")
    assert tree.git("status", "-suno") == " M raw/a.md\nAM staged.py\nM  wiki/index.md\n"


def test_of_notes_only_what_the_product_saved_for_all_is_committed(tree):
    ours = ["notes/answers/a.md", "notes/edits/a.md", "notes/feedback/2030-01.jsonl"]
    tree.write(*ours, "notes/diary/a.md", "notes/salary.md", "notes/gaps/2030-01.jsonl")
    assert tree.commit() is None
    assert tree.committed() == [*ours, *FIRST]


@pytest.mark.parametrize("kind", ["link", "repository"])
def test_a_notes_folder_that_is_kept_elsewhere_stops_no_commit(tree, kind):
    tree.git("init")
    if kind == "link":
        (tree.write("mine/edits/a.md").root / "notes").symlink_to("mine")
    else:
        tree.write("notes/edits/a.md").git("init", "notes")
    assert tree.commit() is None
    assert tree.committed() == FIRST


def test_the_state_folder_ignores_itself_whichever_command_made_it(folder):
    tree = Tree(folder.root)
    tree.git("init")
    assert "commit wiki.toml, the sources, wiki/ and notes/" in folder.run("init").stdout
    for command in (["token", "add", "reader"], ["capture", "We chose tea.", "--no-build"]):
        shutil.rmtree(folder.project.state, ignore_errors=True)
        assert folder.run(*command).exit_code == 0
        assert folder.project.state.exists() and ".wiki" not in tree.git("status", "--porcelain")


def test_an_idle_build_has_git_ignore_the_state_and_tells_if_it_is_tracked(sample, tmp_path):
    folder = Folder(shutil.copytree(sample.root, tmp_path / "copy"))
    tree = Tree(folder.root)
    tree.git("init")
    assert folder.json("build")["warnings"] == []
    (folder.project.state / ".gitignore").unlink()
    tree.git("add", ".wiki/ledger.db")
    for _ in range(2):
        assert "`git rm -r --cached .wiki`" in folder.run("build").stdout
    tree.git("rm", "-r", "--cached", "--force", ".wiki")
    assert folder.json("build")["warnings"] == []
    assert ".wiki" not in tree.git("status", "--porcelain")


@pytest.mark.parametrize(
    "text",
    [
        '[notify]\nurl = "https://example.test/s3cret"',
        '[notify]\n# url = "https://example.test/s3cret"',
        '[models.writer]\nname = "a"\napi_base = "https://ann:s3cret@example.test"',
    ],
)
def test_settings_that_hold_a_secret_are_left_out(pending, text):
    problem = pending.configure(text).commit()
    assert problem.path == "wiki.toml"
    assert "wiki/new.md" in pending.committed()
    assert "s3cret" not in problem.reason + pending.git("log", "-p") + pending.git(
        "show", ":wiki.toml"
    )


@pytest.mark.parametrize(
    ("obstacle", "text", "expected"),
    [
        (".git/index.lock", "", "locked"),
        (".git/hooks/pre-commit", "echo Not today; exit 1", "Not today"),
        (".gitignore", "/wiki/", "git ignores it"),
        ("wiki/.git", "", "repository of its own"),
    ],
)
def test_an_obstacle_is_a_warning_and_the_next_commit_makes_it_up(
    pending, obstacle, text, expected
):
    file = pending.script(obstacle, text)
    assert expected in pending.commit().reason
    file.unlink()
    assert pending.git("status", "--porcelain") == "?? raw/\n?? wiki/new.md\n"
    assert pending.commit() is None
    assert "wiki/new.md" in pending.committed()


def test_nothing_is_committed_in_a_merge_or_a_rebase_or_off_a_branch(pending):
    pending.git("branch", "side")
    for text in ("Ours.", "Theirs."):
        pending.write("raw/a.md", text=text).git("add", "raw")
        pending.git("commit", "-m", text)
        pending.git("switch", "side" if text == "Ours." else "-")
    for action in ("merge", "rebase"):
        pending.git(action, "side")
        assert f"a {action} is in progress" in pending.commit().reason
        pending.git(action, "--abort")
    pending.git("switch", "--detach")
    assert "no branch" in pending.commit().reason
    assert pending.count() == 2


def test_a_signing_prompt_is_not_waited_for(pending, monkeypatch):
    pending.git("config", "commit.gpgsign", "true")
    pending.git("config", "gpg.program", pending.script(".git/signer", "sleep 60"))
    monkeypatch.setattr(running, "TIMEOUT", 1)
    assert "commit.gpgsign" in pending.commit().reason
    pending.git("config", "commit.gpgsign", "false")
    assert pending.commit() is None
    assert pending.count() == 2


def test_an_ignored_page_and_a_missing_git_are_reported(pending, monkeypatch):
    pending.write(".gitignore", text="build*\n.*").write("wiki/building.md", "wiki/.draft.md")
    problem = pending.commit()
    assert problem.path == "wiki/building.md"
    assert "more" not in problem.reason
    assert "wiki/new.md" in pending.committed()
    monkeypatch.setenv("PATH", str(pending.root))
    assert "git was not found" in pending.commit().reason


def test_the_subject_says_what_fits():
    def subject(**changes):
        return commit_message(entry(**changes)).partition("\n")[0]

    assert subject(changed=["raw/茶.md"], written="ab") == "Build: update raw/茶.md, write 2 pages"
    assert subject(changed=["x" * 80], removed="a") == "Build: update 1 source, remove 1 page"
    assert subject(added="ab", changed="ab", adopted="ab", written="ab") == (
        "Build: ingest 2 sources, update 2 sources, keep edits to 2 pages, …"
    )
    assert commit_message("").strip() == "Build: update the wiki"
