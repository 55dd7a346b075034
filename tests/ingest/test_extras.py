"""What happens without an optional library, and once it is there."""

import shlex
import sys
import tomllib
from contextlib import contextmanager

import pytest
import zstandard

from tests import chats
from tests.conftest import REPOSITORY
from wiki_build.extras import EXTRAS, is_installed


@contextmanager
def without(module):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, module, None)
        yield


def requirements_in(message):
    words = shlex.split(message.partition("Run: ")[2])
    assert sys.executable in words
    return [word for word in words[words.index("install") + 1 :] if "=" in word]


def test_the_extras_are_those_of_the_package():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
    declared = project["optional-dependencies"]
    assert set(declared) == {*EXTRAS, "dev", "office"} and not declared["office"]
    for extra, requirements in EXTRAS.items():
        assert declared[extra] == list(requirements.values()) and is_installed(extra)


def test_a_packed_log_waits_for_its_extra(folder, tmp_path):
    log = tmp_path / "rollout-1.jsonl.zst"
    log.write_bytes(zstandard.compress(chats.as_lines(chats.codex(chats.BIG_TABLE)).encode()))
    mine = ("mine", str(log), "--since", "all", "--dry-run")
    with without("zstandard"):
        (problem,) = folder.json(*mine, status=1)["failed"]
    assert requirements_in(problem["reason"]) == list(EXTRAS["codex"].values())
    assert folder.json(*mine)["sources"][0]["conversations"] == 1
    log.write_bytes(log.read_bytes()[:4] + b"\xff" * 40)
    assert "is damaged" in folder.json(*mine, status=1)["failed"][0]["reason"]


def test_a_worker_names_its_extra_also_where_there_is_no_pip(folder):
    with without("celery"), without("pip"):
        result = folder.run("worker")
    assert result.exit_code == 2 and "Run: uv pip install" in result.stderr
    assert requirements_in(result.stderr) == list(EXTRAS["cluster"].values())
