import os
import plistlib
import shutil
import subprocess
from pathlib import Path

import pytest

from wiki_build.errors import UsageError
from wiki_build.project import Project
from wiki_build.schedule.service import service_file
from wiki_build.settings import Settings
from wiki_build.settings.schedules import NotifySettings

ODD = "我的 100%h $HOME \"a\" 'b' <&> \\"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "a home"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return tmp_path / "a home"


def service(platform, root=f"/srv/{ODD}", program="/opt/bin/wiki", **notify):
    project = Project(Path(root), Settings(notify=NotifySettings(**notify)))
    return service_file(project, [str(program), "-C", root, "up"], platform)


def script(file, body):
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/sh\n{body}\n")
    file.chmod(0o755)
    return file


def test_the_unit_quotes_what_systemd_would_expand(monkeypatch):
    monkeypatch.setenv("PATH", "/my $bin/5%:.:/usr/bin::/usr/bin")
    assert {
        r'''ExecStart="/opt/bin/wiki" "-C" "/srv/我的 100%%h $$HOME \"a\" 'b' <&> \\" "up"''',
        'Environment="PATH=/my $bin/5%%:/usr/bin"',
        "Restart=on-failure",
        "RestartPreventExitStatus=2",
        "KillMode=mixed",
    } <= set(service("systemd").text.splitlines())


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    units = [tmp_path / "plain.service", tmp_path / "odd.service"]
    for unit, folder in zip(units, ("我的 5%", ODD), strict=True):
        program = script(tmp_path / folder / "wiki", "")
        unit.write_text(service("systemd", program=program).text, "utf-8")
    done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not any(unit.name in done.stderr for unit in units)


def test_each_project_has_its_own_plain_name():
    names = [service("systemd", root).name for root in ("/a/My Wiki", "/b/My Wiki", "/茶", "/水")]
    assert len(set(names)) == 4
    assert [name[:-8] for name in names] == ["wiki-my-wiki-"] * 2 + ["wiki-"] * 2
    with pytest.raises(UsageError, match="Rename it"):
        service("systemd", "/a\nb")


@pytest.mark.parametrize("platform", ["systemd", "launchd"])
def test_the_advice_installs_it_and_secrets_stay_in_a_private_file(
    platform, home, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "s3cret")
    program = script(tmp_path / ODD / "wiki", 'printf "%s\\n" "$@"')
    made = service(platform, program=program, url="https://example.test/s3cret")
    assert "s3cret" not in made.text + made.advice
    # Only as far as the start, which would be a real one.
    installing, _ = made.advice.split("# Start it")
    subprocess.run(["/bin/sh", "-ec", installing], check=True)
    variables, installed = sorted(home.rglob(f"{made.name}.*"), key=lambda file: file.suffix)
    assert installed.read_text("utf-8").splitlines() == ["-C", f"/srv/{ODD}", "up", "--service"]
    assert variables.stat().st_mode & 0o777 == 0o600
    assert str(variables) in made.text


def launch(tmp_path, body):
    """As launchd would."""
    made = service("launchd", program=script(tmp_path / ODD / "wiki", body))
    agent = plistlib.loads(made.text.encode())
    assert agent["KeepAlive"] == {"SuccessfulExit": False}
    assert agent["EnvironmentVariables"]["PATH"].split(":")[0] in os.get_exec_path()
    return subprocess.Popen(
        agent["ProgramArguments"],
        env=agent["EnvironmentVariables"],
        stdout=subprocess.PIPE,
        encoding="utf-8",
    )


@pytest.mark.parametrize(("status", "seen"), [(0, 0), (1, 1), (2, 0)])
def test_launchd_is_shown_no_failure_for_a_bad_configuration(tmp_path, status, seen):
    with launch(tmp_path, f"exit {status}") as process:
        assert process.wait(10) == seen


def test_under_launchd_it_gets_its_variables_and_time_to_stop(tmp_path, home):
    variables = home / ".config/wiki-build" / f"{service('launchd').name}.env"
    variables.parent.mkdir(parents=True)
    variables.write_text("HOOK='a?b&c'\n")
    stopping = f"kill $!; sleep 0.1; touch {tmp_path}/stopped; exit"
    body = f"sleep 20 & trap '{stopping}' TERM; printf '%s\\n' \"$HOOK $2\"; wait"
    with launch(tmp_path, body) as process:
        assert process.stdout.readline() == f"a?b&c /srv/{ODD}\n"
        process.terminate()
        assert process.wait(10) == 0
        assert (tmp_path / "stopped").exists()


def test_the_advice_for_macos_names_a_folder_that_a_service_may_not_read(home):
    project = Project(home / "wiki", Settings(sources=["~/Documents/manuals"]))
    advice = service_file(project, ["wiki", "up"], "launchd").advice
    assert advice.startswith(f"# macOS lets no service read {home / 'Documents'},")
    assert "macOS" not in service("launchd", str(home / "wiki")).advice
