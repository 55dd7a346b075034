"""Reading commands out of the manual, and typing them as a reader would."""

import importlib.util
import os
import re
import shlex
import subprocess
import sys
import tomllib

from click.testing import CliRunner

from tests.installing import PACKAGES, REPOSITORY
from tests.serving import serving
from wiki_cli.main import cli

PAGES = {
    file.stem: file.read_text("utf-8")
    for file in (REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md")))
    # It shows a page of the sample, with that project's commands.
    if file.name != "example-page.md"
}
_PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]


def blocks(page, *languages):
    """As (language, text)."""
    found = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", PAGES[page])
    return [(language, text) for language, text in found if language in languages]


def lines_of(language, text):
    if language == "console":
        return re.findall(r"(?m)^\$ (.*)", text)
    return list(filter(None, text.replace("\\\n", "").splitlines()))


class Terminal:
    """Runs `wiki` in this process. What would install, or reach another host, is only checked."""

    def __init__(self, home, patch, servers):
        self.home, self._patch, self._servers = home, patch, servers
        # What the manual says, and what a reader would type in its place.
        self.instead = {"~/": f"{home}/", "[": "", "]": "", "--explorers N": "--explorers 2"}
        self.allowed = {0}
        patch.setattr("serve.http.server.run_server", self._serve)

    def type(self, line):
        program = line.split()[0]
        said = subprocess.run(["bash", "-n", "-c", line], capture_output=True, text=True).stderr
        assert not said
        if program == "wiki":
            self._wiki(self._filled(line))
        elif program == "curl":
            assert "8700" not in self._filled(line), "No server is running."
            assert _shell(f"{self._filled(line)} --fail --silent --noproxy '*'").startswith("{")
        elif program == "export":
            self._export(line)
        else:
            _CHECKS[program](*shlex.split(line, comments=True)[1:])

    def python(self, text):
        if "8700" in text:
            self._wiki("wiki serve")
        text = text.replace("http://127.0.0.1:8700", self.instead.get("http://127.0.0.1:8700", ""))
        exec(text.replace("my-project", "."), {"token": None})

    def _filled(self, line):
        for shown, typed in self.instead.items():
            line = line.replace(shown, typed)
        return line

    def _wiki(self, line):
        words = shlex.split(line, comments=True)[1:]
        # These never end, and `test_up.py` and `test_celery.py` run them.
        words += {"up": ["--service"], "worker": ["--help"]}.get(words[-1], [])
        result = CliRunner().invoke(cli, words, catch_exceptions=False)
        assert result.exit_code in self.allowed, f"{line}\n{result.output}"
        if token := re.search(r"wikitok_\S+", result.stdout):
            self.instead["wikitok_…"] = token[0]
        if words[0] == "ask" and (shown := line.partition("  # ")[2]):
            assert shown.partition("…")[0].rstrip(".") in result.stdout

    def _serve(self, wiki, host, port, token, on_ready):
        """On loopback and a free port, whatever was asked for."""
        url = self._servers.enter_context(serving(wiki, token or None))
        self.instead[f"http://127.0.0.1:{port}"] = url
        on_ready(url)

    def _export(self, line):
        name = re.match(r"export (\w+)=", line)[1]
        code = (file for package in PACKAGES for file in (REPOSITORY / package).rglob("*.py"))
        assert any(name in file.read_text("utf-8") for file in code)
        # The others hold an address or a key of the reader's own.
        if "$(" in line:
            self._patch.setenv(name, _shell(f'{line}; printf %s "${name}"'))


def _shell(line):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])  # noqa: PTH120
    return subprocess.check_output(["bash", "-c", line], env=os.environ | {"PATH": path}, text=True)


def _pip(*words):
    """`test_installed.py` installs from a wheel and a git URL."""
    for word in words:
        for extras in re.findall(r"\[(.*?)\]", word):
            assert set(extras.split(",")) <= _PROJECT["optional-dependencies"].keys()
        if word.endswith(".whl"):
            assert word == f"wiki_build-{_PROJECT['version']}-py3-none-any.whl"
        assert not word.endswith(".txt") or (REPOSITORY / word).is_file()


def _make(target):
    subprocess.run(["make", "--dry-run", target], cwd=REPOSITORY, check=True, capture_output=True)


def _python(flag, module, *options):
    found = importlib.util.find_spec(module)
    assert flag == "-m" and found
    source = (REPOSITORY / found.origin).read_text("utf-8")
    assert all(f'"{option}"' in source for option in options if option.startswith("--"))


def _pytest(*files):
    assert all((REPOSITORY / file).is_file() for file in files)


def _source(file):
    assert file == ".venv/bin/activate"


def _sudo(*words):
    """Setting up RabbitMQ is for a machine's owner."""
    assert "rabbitmq" in " ".join(words)


_CHECKS = {
    "pip": _pip,
    "make": _make,
    "python": _python,
    ".venv/bin/pytest": _pytest,
    "source": _source,
    "sudo": _sudo,
}
