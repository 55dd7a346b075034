import json
import os
import shutil
import signal
from datetime import datetime, timedelta
from pathlib import Path

import frontmatter
import pytest
from click.testing import CliRunner
from hypothesis import settings
from playwright.sync_api import sync_playwright

from checks.acceptance import AcceptanceChecks
from checks.verify import verify
from serve import Wiki
from tests import notes, shortcuts
from tests.endpoint import Endpoint
from tests.fake_model import FakeModel, data_of, kind_of, settings_for
from tests.installing import Installation, committed_copy, pip
from wiki_build.models.encoder import PRECISION_VARIABLE
from wiki_build.models.local import ENGLISH_MODEL
from wiki_build.pipeline.steps import build_directly
from wiki_build.pipeline.survey import Request
from wiki_build.project import Project
from wiki_cli.__main__ import collect_garbage_rarely
from wiki_cli.main import cli

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Recorded replies are for the neighbours that full precision gives, whatever the processor.
os.environ[PRECISION_VARIABLE] = "full"
# A command leaves no process behind, unless its test asks for one.
os.environ["WIKI_DAEMON"] = "0"

BROWSER_VARIABLE = "WIKI_TEST_BROWSER"
REPOSITORY = Path(__file__).parent.parent


def pytest_configure():
    shortcuts.keep_files_in_memory()
    collect_garbage_rarely()


@pytest.fixture(scope="session", autouse=True)
def slow_results_are_remembered():
    with pytest.MonkeyPatch.context() as patch:
        shortcuts.remember_vectors(patch)
        shortcuts.remember_migrations(patch)
        yield


@pytest.fixture(scope="session", autouse=True)
def interrupts_are_heard():
    """A script's background job ignores SIGINT. Dagster would copy that to SIGTERM, for children too."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def no_real_webhook():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("WIKI_WEBHOOK_URL", raising=False)
        yield


# Not for the session: while Playwright is open, no other test could run an event loop.
@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get(BROWSER_VARIABLE) or "chromium", "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.fail(f"Install Chromium, or give the path of it or Chrome in {BROWSER_VARIABLE}.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        )


def pytest_collection_modifyitems(items):
    """The longest test starts first, so that the other worker does not end up idle."""
    items.sort(key=lambda item: item.path.name != "test_up.py")


class Folder:
    """A project, with a clock that the test turns."""

    def __init__(self, root):
        self.root = root
        self.now = datetime(2030, 1, 1, 9)
        self.reader = lambda: Wiki(root)
        (root / "raw").mkdir(parents=True, exist_ok=True)

    @property
    def project(self):
        return Project.open(self.root, lambda: self.now)

    def next_day(self):
        self.now += timedelta(days=1)

    def write(self, files):
        for name, content in files.items():
            file = self.root / "raw" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def edit(self, name, old, new):
        file = self.root / "raw" / name
        assert old in file.read_text("utf-8")
        file.write_text(file.read_text("utf-8").replace(old, new, 1), "utf-8")

    def type(self, path, old, new):
        """Edit a page by hand."""
        assert old in self.text(path)
        self.file(path).write_text(self.text(path).replace(old, new, 1), "utf-8")

    def move(self, old, new):
        (self.root / "raw" / new).parent.mkdir(parents=True, exist_ok=True)
        (self.root / "raw" / old).rename(self.root / "raw" / new)

    def delete(self, name):
        (self.root / "raw" / name).unlink()

    def configure(self, text):
        (self.root / "wiki.toml").write_text(text, "utf-8")

    def build(self, *targets, **options):
        """The stages without Dagster, which the tests of the command line and of assets cover."""
        return build_directly(self.project, Request(targets, **options), AcceptanceChecks())

    def run(self, *arguments, typed=None):
        arguments = ["-C", str(self.root), *arguments]
        return CliRunner().invoke(cli, arguments, typed, catch_exceptions=False)

    def json(self, *arguments, status=0):
        result = self.run(*arguments, "--json")
        assert result.exit_code == status, result.output
        return json.loads(result.stdout)

    def differences(self):
        return verify(self.project).reasons

    def file(self, path):
        return self.root / "wiki" / path

    def text(self, path):
        return self.file(path).read_text("utf-8")

    def fields(self, path):
        return frontmatter.loads(self.text(path)).metadata

    def cards(self):
        return {card["path"]: card for card in json.loads(self.text("meta/pages.json"))}

    def titles(self):
        return sorted(card["title"] for card in self.cards().values())

    def links(self):
        return json.loads(self.text("meta/links.json"))

    def wiki_files(self):
        files = (file for file in (self.root / "wiki").rglob("*") if file.is_file())
        return {f.relative_to(self.root / "wiki").as_posix(): f.read_text("utf-8") for f in files}

    def everything(self):
        return "\n".join(self.wiki_files().values())

    def snapshot(self):
        return {path: path.stat().st_mtime_ns for path in self.root.rglob("*")}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "project")


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The sample in raw/, built once. Tests must not change it."""
    built = Folder(tmp_path_factory.mktemp("sample"))
    shutil.copytree(REPOSITORY / "raw", built.root / "raw", dirs_exist_ok=True)
    assert built.run("build").exit_code == 0
    return built


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """From a wheel, outside the checkout."""
    folder = tmp_path_factory.mktemp("installed")
    pip("wheel", "--wheel-dir", folder, committed_copy(folder / "clone"))
    (wheel,) = folder.glob("*.whl")
    return Installation(folder / "venv", wheel)


@pytest.fixture(autouse=True)
def questions_leave_no_mark_on_the_sample(request):
    """Gaps and follow-ups are saved unasked, and would leave it out of date for the next test."""
    root = request.getfixturevalue("sample").root if "sample" in request.fixturenames else None
    yield
    if root:
        for made in ("notes", ".wiki/questions"):
            shutil.rmtree(root / made, ignore_errors=True)


@pytest.fixture(scope="session")
def built_harbour(tmp_path_factory):
    built = Folder(tmp_path_factory.mktemp("harbour")).write(notes.harbour())
    built.build()
    return built


@pytest.fixture
def harbour(built_harbour, tmp_path):
    """A copy, which a test may change."""
    return Folder(shutil.copytree(built_harbour.root, tmp_path / "harbour"))


class WrittenFolder(Folder):
    """A project whose writer is the fake model, behind real HTTP."""

    def __init__(self, root, endpoint):
        super().__init__(root)
        self.endpoint, self.model = endpoint, endpoint.reply
        self.use()

    def use(self, mode="distill", top="", tables="", **writer):
        # The small model, whatever the language, so that a test loads only one.
        tables += f'\n[embedding]\nmodel = "{ENGLISH_MODEL}"'
        self.configure(settings_for(self.endpoint.url, mode, top, **writer) + tables)
        return self

    def build(self, *targets, **options):
        self.endpoint.reset()
        return super().build(*targets, **options)

    def asked(self, kind=None):
        """The kinds of question to the writer in the last build, or the data of those of one kind."""
        requests = self.endpoint.requests
        if kind is None:
            return sorted(kind for kind in map(kind_of, requests) if kind != "judge")
        return [data_of(request) for request in requests if kind_of(request) == kind]

    def go_down(self, fault="no_credit"):
        self.endpoint.fault = lambda request: fault

    def recover(self):
        self.go_down(None)

    def alter(self, kind, change):
        """Has `change(reply, data)` go over each reply of one kind."""
        before = self.endpoint.reply

        def reply(request):
            said = json.loads(before(request))
            if kind_of(request) == kind:
                change(said, data_of(request))
            return json.dumps(said)

        self.endpoint.reply = reply

    def trust(self):
        """For a rewording that a judge of words alone would reject."""

        def accept(reply, _):
            reply.update(ok=reply["ok"] + [each["n"] for each in reply["refused"]], refused=[])

        self.alter("judge", accept)

    def body(self, path):
        return frontmatter.loads(self.text(path)).content.partition("\n## Related")[0]

    def pages(self):
        return {path: text for path, text in self.wiki_files().items() if path != "log.md"}


@pytest.fixture
def written(tmp_path):
    with Endpoint(FakeModel()) as endpoint:
        yield WrittenFolder(tmp_path / "project", endpoint)
