"""Every command in the README and the docs, typed in the order in which its page has them."""

import importlib.util
import json
import re
import shutil
import zipfile
from contextlib import ExitStack

import click
import pytest

from tests import chats, pdfs, web_pages
from tests.conftest import Folder
from tests.manual import PAGES, Terminal, blocks, lines_of
from tests.notes import BICYCLE, KILN, TEA, filler
from tests.serving import stranger
from wiki_cli.main import cli

RUNNABLE = ("sh", "console", "python")
# These ask about the sample. The others get one note, which is quicker to build.
ON_THE_SAMPLE = ("asking", "evaluating", "filing", "serving")


@pytest.fixture(scope="module")
def one_note(tmp_path_factory):
    built = Folder(tmp_path_factory.mktemp("manual")).write({"tea.md": TEA})
    assert built.run("build").exit_code == 0
    return built


def for_readme(folder, terminal, servers):
    (folder.root / "report.pdf").write_bytes(pdfs.manual(1))
    port, _ = servers.enter_context(stranger(body=web_pages.BLOG.encode()))
    terminal.instead["https://example.org/article"] = f"http://127.0.0.1:{port}/article.html"


def for_evaluating(folder, *_):
    (folder.root / "questions.jsonl").write_text(blocks("evaluating", "json")[0][1])


def for_gate(folder, *_):
    folder.configure(blocks("gate", "toml")[0][1])
    notes = {"a.md": KILN, "sourdough.md": f"# Sourdough\n\n{filler('starter')}"}
    folder.write({f"clips/{name}": text for name, text in notes.items()})


def for_mining(_, terminal, __):
    talks = [chats.chatgpt(talk) for talk in (chats.BLOAT, chats.VACUUM)]
    zipped(terminal.home / "Downloads/export.zip", "conversations.json", json.dumps(talks))


def for_review(folder, terminal, _):
    folder.configure("review = true")
    folder.write({"bicycle.md": BICYCLE, "kiln.md": KILN, "oven.md": "# Oven\n\nIt bakes."}).build()
    terminal.instead["3f9a1c2"] = folder.json("review")["items"][0]["id"]
    terminal.allowed.add(1)  # While other pages wait.


def for_scopes(folder, *_):
    folder.write({"manuals/kiln.md": KILN, "faq/bicycle.md": BICYCLE})


def for_vaults(_, terminal, __):
    for name in ("Vault", "Documents/manuals"):
        (terminal.home / name).mkdir(parents=True)
    zipped(terminal.home / "Downloads/notion-export.zip", "Kiln.md", KILN)


def zipped(file, name, text):
    file.parent.mkdir()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, text)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, *RUNNABLE)])
def test_a_pages_commands_work(page, request, tmp_path, monkeypatch):
    built = request.getfixturevalue("sample" if page in ON_THE_SAMPLE else "one_note")
    folder = Folder(shutil.copytree(built.root, tmp_path / "project"))
    monkeypatch.chdir(folder.root)
    with ExitStack() as servers:
        terminal = Terminal(tmp_path, monkeypatch, servers)
        if prepare := globals().get(f"for_{page.lower()}"):
            prepare(folder, terminal, servers)
        for language, text in blocks(page, *RUNNABLE):
            if language == "python":
                terminal.python(text)
            else:
                for line in lines_of(language, text):
                    terminal.type(line)


def test_commands_named_in_the_text_exist_with_their_options():
    text = "\n".join(PAGES.values())
    for mention in re.findall(r"`wiki ([^`]+)`", text):
        command, words = cli, mention.removeprefix("-C DIR").split()
        while isinstance(command, click.Group) and words and words[0].isalpha():
            command = command.commands[words.pop(0)]
        known = {name for p in command.params for name in (*p.opts, *p.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= known | {"--help"}, mention
    for module in re.findall(r"`python\s-m\s([\w.]+)", text):
        assert importlib.util.find_spec(module), module


def test_settings_that_are_shown_are_valid(folder):
    for page in PAGES:
        for _, text in blocks(page, "toml"):
            if not text.startswith("# pyproject.toml"):
                folder.configure(text)
                assert folder.project.settings, page
