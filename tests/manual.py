"""Reading commands out of the manual, and typing them as a reader would."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

from click.testing import CliRunner

from tests.installing import PACKAGES, REPOSITORY
from tests.serving import serving
from wiki_cli.main import cli

PAGES = {
    file.stem: file.read_text("utf-8")
    for file in (REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md")))
}
_PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]


def blocks(page, *languages):
    """As (language, text)."""
    found = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", PAGES[page])
    return [(language, text) for language, text in found if language in languages]


def is_shown(shown, output):
    """In what the manual shows, `…` stands for any lines, or for the rest of one."""
    pattern = re.sub(r"(?m)^…\\\n", r"(?:.*\n)*", re.escape(shown)).replace("…", ".*")
    return re.fullmatch(pattern, output) is not None


class Terminal:
    """Runs `wiki` in this process. What would install, or reach another host, is only checked."""

    def __init__(self, home, patch, servers):
        self.home, self._patch, self._servers = home, patch, servers
        # What the manual says, and what a reader would type in its place.
        self.instead = {"~/": f"{home}/"}
        self.allowed = {0}
        patch.setattr("serve.http.server.run_server", self._serve)

    def follow(self, language, text):
        """Does what a block of the manual tells its reader to do."""
        if language == "python":
            self._python(text)
        elif language == "sh":
            for line in filter(None, text.replace("\\\n", "").splitlines()):
                self._type(line)
        elif language == "console":
            for line, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", text):
                output = self._type(line)
                assert is_shown(shown, output), f"{line}\n{output}"
        elif language == "diff":
            _edit(text)
        elif language == "markdown":
            assert any(text in page.read_text("utf-8") for page in Path("wiki").rglob("*.md"))
        elif text.startswith("# wiki.toml\n"):
            with Path("wiki.toml").open("a", encoding="utf-8") as settings:
                settings.write(self._filled(text))

    def _type(self, line):
        program, *words = shlex.split(self._filled(line), comments=True)
        said = subprocess.run(["bash", "-n", "-c", line], capture_output=True, text=True).stderr
        assert not said
        if program == "wiki":
            return self._wiki(*words)
        if program == "curl":
            assert "8700" not in self._filled(line), "No server is running."
            assert _shell(f"{self._filled(line)} --fail --silent --noproxy '*'").startswith("{")
        elif program == "export":
            self._export(line)
        elif program == "cd":
            self._patch.chdir(*words)
        elif program in ("mkdir", "cp", "git"):
            subprocess.run([program, *words], check=True, capture_output=True)
        else:
            _CHECKS[program](*words)
        return ""

    def _python(self, text):
        if "8700" in text:
            self._wiki("serve")
        text = text.replace("http://127.0.0.1:8700", self.instead.get("http://127.0.0.1:8700", ""))
        exec(text.replace("my-project", "."), {"token": None})

    def _filled(self, line):
        for shown, typed in self.instead.items():
            line = line.replace(shown, typed)
        return line

    def _wiki(self, *words):
        # These never end, and `test_up.py` and `test_celery.py` run them.
        words += {"up": ("--service",), "worker": ("--help",)}.get(words[-1], ())
        result = CliRunner().invoke(cli, words, catch_exceptions=False)
        assert result.exit_code in self.allowed, f"{words}\n{result.output}"
        if token := re.search(r"wikitok_\S+", result.stdout):
            self.instead["wikitok_…"] = token[0]
        return result.output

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


def _edit(diff):
    header, *lines = diff.splitlines()
    file = Path(header.removeprefix("--- "))
    old, new = ("\n".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
    assert file.read_text("utf-8").count(old) == 1
    file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")


def _shell(line):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])  # noqa: PTH120
    return subprocess.check_output(["bash", "-c", line], env=os.environ | {"PATH": path}, text=True)


def _pip(*words):
    """`test_installed.py` installs from a wheel and a git URL."""
    for word in words:
        for extras in re.findall(r"\[(.*?)\]", word):
            assert set(extras.split(",")) <= _PROJECT["optional-dependencies"].keys()
        assert not word.endswith(".txt") or (REPOSITORY / word).is_file()


def _uv(*words):
    """With `--help` it reads its options, and does nothing."""
    _pip(*words)
    subprocess.run([sys.executable, "-m", "uv", *words, "--help"], check=True, capture_output=True)


def _make(target):
    subprocess.run(["make", "--dry-run", target], cwd=REPOSITORY, check=True, capture_output=True)


def _source(file):
    assert file == ".venv/bin/activate"


def _sudo(*words):
    """Setting up RabbitMQ is for a machine's owner."""
    assert "rabbitmq" in " ".join(words)


_CHECKS = {
    "pip": _pip,
    "uv": _uv,
    "make": _make,
    "source": _source,
    "sudo": _sudo,
}
