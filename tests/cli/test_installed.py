"""Installed outside the checkout, and calling nobody. `test_up.py` runs `wiki up` in the same way."""

import ast
import json
import re
import shutil
import socket
import subprocess
import sys
import tomllib
from importlib.metadata import metadata, packages_distributions, requires

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from tests.conftest import Folder
from tests.installing import PACKAGES, REPOSITORY, Installation, committed_copy, files_in

PRICING = """
from wiki_build.models.provider import Provider
from wiki_build.settings import ModelSettings

for name in ("openai/gpt-4o", "deepseek/deepseek-chat"):
    provider = Provider(ModelSettings(name=name))
    assert all(provider.prices()) and provider.window() > 30_000
"""


def run(variables, folder, *command):
    done = subprocess.run(command, env=variables, cwd=folder, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_wheel_compiles_the_sample(installed, sample, tmp_path):
    project = Folder(tmp_path / "my 维基 100%41?")
    shutil.copytree(REPOSITORY / "raw", project.root / "raw", dirs_exist_ok=True)
    # A user's own folder, which must not be taken for the package.
    (project.root / "assets").mkdir()
    (project.root / "assets/__init__.py").write_text("raise SystemExit(9)")
    with installed.offline() as variables:
        report = json.loads(run(variables, project.root, installed.wiki, "build", "--json"))
        run(variables, tmp_path, installed.python, "-c", PRICING)
    assert [check["passed"] for check in report["checks"]] == [True] * 10
    assert project.titles() == sample.titles()
    assert list(tmp_path.iterdir()) == [project.root]


def test_a_wheel_and_a_git_url_give_every_file(installed, tmp_path):
    url = committed_copy(tmp_path / "clone").as_uri().replace("//", "//localhost", 1)
    from_git = Installation(tmp_path / "venv", f"wiki-build @ git+{url}")
    shutil.rmtree(tmp_path / "clone" / "wiki_cli")
    for each in (installed, from_git):
        assert files_in(each.packages) == files_in(REPOSITORY)
        with each.offline() as variables:
            assert "Usage: wiki" in run(variables, tmp_path, each.wiki, "--help")
            place = run(
                variables, tmp_path, each.python, "-c", "import checks; print(checks.__file__)"
            )
        assert place.startswith(str(each.packages))


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [needs for name, needs in project["optional-dependencies"].items() if name != "dev"]
    declared = {_plain(each) for needs in (project["dependencies"], *extras) for each in needs}
    modules = set()
    for file in (file for name in PACKAGES for file in (REPOSITORY / name).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if hasattr(node, "module") else [n.name for n in node.names]
                modules.update(name.partition(".")[0] for name in names)
    owners = packages_distributions()
    libraries = modules - {*PACKAGES, *sys.stdlib_module_names}
    assert [name for name in libraries if declared.isdisjoint(map(_plain, owners[name]))] == []


def test_no_version_is_allowed_that_a_library_refuses():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
    needs = {each.name: each.specifier for each in map(Requirement, project["dependencies"])}
    for python in SpecifierSet(project["requires-python"]).filter(f"3.{n}" for n in range(30)):
        allowed = {name: SpecifierSet(metadata(name).get("Requires-Python", "")) for name in needs}
        assert [name for name in needs if python not in allowed[name]] == [], python
    (lowest,) = needs["torch"]
    torch = next(r for r in map(Requirement, requires("transformers")) if r.name == "torch")
    assert lowest.version in torch.specifier


def _plain(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def test_the_guard_sees_an_attempt_and_lets_none_out(installed):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"import socket; socket.socket().connect({listener.getsockname()})"
        with pytest.raises(AssertionError, match=r"socket\.connect"), installed.offline() as given:
            barred = given | {"GUARD_ALLOWS": ""}
            subprocess.run([installed.python, "-c", connect], env=barred, capture_output=True)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    with pytest.raises(AssertionError, match="the proxy"), installed.offline() as given:
        port = int(given["https_proxy"].rpartition(":")[2])
        socket.create_connection(("127.0.0.1", port)).close()
