"""Every command in the README and the docs, typed in the order in which its page has them."""

import importlib.util
import json
import re
import shutil
import zipfile
from contextlib import ExitStack

import click
import pytest

from docs.generate import DOCS, filled
from tests import chats, pdfs, web_pages
from tests.conftest import REPOSITORY, Folder
from tests.endpoint import Endpoint
from tests.fake_model import FakeModel
from tests.installing import PACKAGES
from tests.manual import PAGES, Terminal, blocks
from tests.notes import BICYCLE, KILN, TEA
from tests.serving import stranger
from wiki_cli.main import cli

RUNNABLE = ("sh", "console", "python")
# These need the sample. The others get one note, which is quicker to build.
ON_THE_SAMPLE = ("api", "asking", "tutorial")


@pytest.fixture(scope="module")
def one_note(tmp_path_factory):
    built = Folder(tmp_path_factory.mktemp("manual")).write({"tea.md": TEA})
    assert built.run("build").exit_code == 0
    return built


def for_readme(folder, terminal, servers):
    (folder.root / "report.pdf").write_bytes(pdfs.manual(1))
    port, _ = servers.enter_context(stranger(body=web_pages.BLOG.encode()))
    terminal.instead["https://example.org/article"] = f"http://127.0.0.1:{port}/article.html"


def for_tutorial(_, terminal, servers):
    url = servers.enter_context(Endpoint(FakeModel())).url
    fake = f'name = "openai/fake"\napi_base = "{url}"\ninput_price = 1\noutput_price = 1'
    (name,) = re.findall(r"(?m)^name = .*", PAGES["tutorial"])
    terminal.instead[name] = fake


def for_sources(folder, terminal, servers):
    for_readme(folder, terminal, servers)
    (terminal.home / "Documents/manuals").mkdir(parents=True)
    talks = [chats.chatgpt(talk) for talk in (chats.BLOAT, chats.VACUUM)]
    zipped(terminal.home / "Downloads/export.zip", "conversations.json", json.dumps(talks))
    folder.configure(blocks("sources", "toml")[0][1])
    folder.write({"clips/a.md": KILN})


def for_vault(_, terminal, __):
    (terminal.home / "Vault/.obsidian").mkdir(parents=True)
    (terminal.home / "Vault/Tea.md").write_text(TEA, "utf-8")
    zipped(terminal.home / "Downloads/notion-export.zip", "Kiln.md", KILN)


def for_asking(folder, *_):
    (folder.root / "questions.jsonl").write_text(blocks("asking", "json")[0][1])


def for_correcting(folder, terminal, _):
    folder.configure("review = true")
    folder.write({"bicycle.md": BICYCLE, "kiln.md": KILN, "oven.md": "# Oven\n\nIt bakes."}).build()
    terminal.instead["3f9a1c2"] = folder.json("review")["items"][0]["id"]
    terminal.allowed.add(1)  # While other pages wait.


def for_team(_, terminal, __):
    (terminal.home / "team/docs/faq").mkdir(parents=True)
    (terminal.home / "team/docs/faq/tea.md").write_text(TEA, "utf-8")
    setup = ("init", "config user.name Test", "config user.email test@example.org")
    terminal.follow("sh", "\n".join(["cd ~/team", *(f"git {each}" for each in setup)]))


def zipped(file, name, text):
    file.parent.mkdir()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, text)


# The architecture's rule is run in tests/pipeline/test_narrow.py.
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, *RUNNABLE) and p != "architecture"])
def test_a_pages_commands_work(page, request, tmp_path, monkeypatch):
    built = request.getfixturevalue("sample" if page in ON_THE_SAMPLE else "one_note")
    folder = Folder(shutil.copytree(built.root, tmp_path / "project"))
    monkeypatch.chdir(folder.root)
    with ExitStack() as servers:
        terminal = Terminal(tmp_path, monkeypatch, servers)
        if prepare := globals().get(f"for_{page.lower()}"):
            prepare(folder, terminal, servers)
        for language, text in blocks(page, *RUNNABLE, "diff", "markdown", "toml"):
            terminal.follow(language, text)


@pytest.mark.parametrize("page", PAGES)
def test_the_references_are_those_of_the_code(page):
    assert filled(PAGES[page]) == PAGES[page], "Run `python docs/generate.py`."


def test_commands_print_the_keys_that_the_reference_names(one_note):
    rows = re.findall(
        r"(?ms)^- (`wiki .*?) gives? (.*?)\.", PAGES["commands"].partition("## JSON")[2]
    )
    assert len(rows) > 5
    for commands, keys in rows:
        for command in re.findall(r"`wiki (\w+)`", commands):
            assert set(re.findall(r"`(\w+)`", keys)) <= one_note.json(command).keys(), command


def test_links_and_pointers_to_the_manual_lead_somewhere():
    for file in (REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *DOCS.glob("*.md")):
        prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", file.read_text("utf-8"))
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = file.parent / path if path else file
            assert target.exists(), f"{file.name}: {path}"
            if anchor and target.parent == DOCS:
                assert anchor in anchors(target.read_text("utf-8")), f"{file.name}: {anchor}"
    for file in (file for package in PACKAGES for file in (REPOSITORY / package).rglob("*.py")):
        for page in re.findall(r"\bdocs/([\w-]+)\.md", file.read_text("utf-8")):
            assert page in PAGES, file


def anchors(text):
    headings = re.findall(r"(?m)^#+ (.*)", text)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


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
