"""wiki-build as a user has it: in an environment of its own, with no checkout in sight."""

import os
import re
import select
import shutil
import socket
import subprocess
import sys
import sysconfig
import venv
from contextlib import contextmanager
from pathlib import Path

REPOSITORY = Path(__file__).parent.parent
PACKAGES = ("wiki_build", "checks", "assets", "serve", "wiki_cli")
# What would show it the checkout, or silence a library in its stead.
_NOT_INHERITED = re.compile(
    r"^(CI$|PYTHON|PYTEST|LITELLM|DAGSTER|GX_|WIKI_)|TELEMETRY|OFFLINE|DO_NOT_TRACK|_PROXY$", re.I
)


def pip(*arguments, python=None):
    """It fetches nothing."""
    target = ["--python", python] if python else []
    offline = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation"]
    command = [sys.executable, "-m", "pip", *target, *arguments, *offline]
    subprocess.run(command, check=True, env=_inherited())


def committed_copy(folder):
    """A repository with the working tree's files, less what git ignores."""
    for name in PACKAGES:
        shutil.copytree(REPOSITORY / name, folder / name, ignore=lambda *_: ["__pycache__"])
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(REPOSITORY / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for command in ("init -q", "add -A", "commit -q --no-gpg-sign --no-verify -m Copy"):
        subprocess.run([*git, *command.split()], check=True)
    return folder


class Installation:
    """It borrows the libraries of this environment, whose link to the checkout it does not follow."""

    def __init__(self, folder, requirement):
        venv.create(folder, symlinks=os.name != "nt")
        paths = sysconfig.get_paths("venv", {"base": folder, "platbase": folder})
        self.packages = Path(paths["purelib"])
        self.python = shutil.which("python", path=paths["scripts"])
        (self.packages / "libraries.pth").write_text(sysconfig.get_path("purelib"), "utf-8")
        pip("install", "--ignore-installed", "--no-compile", requirement, python=self.python)
        self.wiki = shutil.which("wiki", path=paths["scripts"])
        shutil.copy(REPOSITORY / "tests/network_guard.py", self.packages)
        (self.packages / "network_guard.pth").write_text("import network_guard", "utf-8")

    @contextmanager
    def offline(self):
        """Gives the variables for a process, and fails if it or a child tried to reach a host.

        The guard sees Python's sockets. HTTP clients, native ones too, go to a proxy that is mute.
        """
        log = self.packages.parent / "attempts.log"
        log.write_bytes(b"")
        with socket.create_server(("127.0.0.1", 0)) as proxy:
            address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
            variables = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), address)
            variables |= {"no_proxy": "127.0.0.1,localhost,::1"}
            variables |= {name.upper(): value for name, value in variables.items()}
            yield _inherited() | variables | {"GUARD_LOG": str(log)}
            attempts = log.read_text("utf-8").splitlines()
            while select.select([proxy], [], [], 0)[0]:
                with proxy.accept()[0] as caller:
                    caller.settimeout(5)
                    attempts.append(f"the proxy, with {caller.recv(200)}")
        assert not attempts, f"It tried to reach: {attempts}"


def files_in(folder):
    files = (file for name in PACKAGES for file in (folder / name).rglob("*") if file.is_file())
    return {f.relative_to(folder).as_posix() for f in files if "__pycache__" not in f.parts}


def _inherited():
    kept = {name: value for name, value in os.environ.items() if not _NOT_INHERITED.search(name)}
    return kept | {"WIKI_DAEMON": "0"}
