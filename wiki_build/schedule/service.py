"""The file with which systemd or launchd keeps `wiki up` running, as the user."""

import os
import plistlib
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from wiki_build.errors import UsageError
from wiki_build.hashing import digest_text
from wiki_build.project import Project
from wiki_build.settings.schedules import DEFAULT_URL_VARIABLE

_RESTART_SECONDS = 30
_STOP_SECONDS = 60
# macOS keeps these from a program that it starts in the background, and cannot ask about it.
_GUARDED = ("Desktop", "Documents", "Downloads", "Library/Mobile Documents", "Library/CloudStorage")
_UNWRITABLE = re.compile("[\0-\x1f\x7f\ud800-\udfff]")

_UNIT = """\
[Unit]
Description=wiki-build in {root}/

[Service]
ExecStart={command}
Environment={path}
EnvironmentFile=-{variables}
Restart=on-failure
RestartSec={restart}
# The configuration is wrong, which a restart would not mend.
RestartPreventExitStatus={usage}
# SIGTERM goes to the main process, which stops its own. What is left is then killed.
KillMode=mixed
TimeoutStopSec={stop}

[Install]
WantedBy=default.target
"""
# launchd reads no file of variables, and can only tell status 0 from the others.
_LAUNCHER = f"""\
set -a
[ ! -r "$1" ] || . "$1"
set +a
shift
trap 'kill -TERM $!; wait $!; exit 0' TERM
"$@" &
wait $!
ended=$?
[ $ended -ne {UsageError.exit_status} ] || exit 0
exit $ended
"""


@dataclass(frozen=True)
class Service:
    # As systemctl or launchctl knows it.
    name: str
    # The unit or the property list.
    text: str
    # The commands that install and start it, with comments, for a shell.
    advice: str


def service_file(
    project: Project, command: Sequence[str], platform: Literal["systemd", "launchd"]
) -> Service:
    for word in (str(project.root), *command, str(_config_folder())):
        if _UNWRITABLE.search(word):
            raise UsageError(
                f"{word!r} cannot stand in a service file, because it holds a control character "
                "or is not valid Unicode. Rename it."
            )
    slug = "-".join(re.findall("[a-z0-9]+", project.root.name.lower()[:40]))
    name = "-".join(filter(None, ("wiki", slug, digest_text(str(project.root))[:8])))
    variables = _config_folder() / "wiki-build" / f"{name}.env"
    make = _for_systemd if platform == "systemd" else _for_launchd
    return make(project, command, name, variables)


def _for_systemd(project: Project, command: Sequence[str], name: str, variables: Path) -> Service:
    # systemd refuses a program whose path has a quote or a backslash, and misreads a $ there.
    shell = ["/bin/sh", "-c", 'exec "$@"', "sh"] if re.search(r"""["'\\$]""", command[0]) else []
    text = _UNIT.format(
        root=_literal(str(project.root)),
        command=" ".join(_quoted(word).replace("$", "$$") for word in (*shell, *command)),
        path=_quoted(f"PATH={_search_path()}"),
        # This one is read as a pattern.
        variables=_literal(re.sub(r"[*?\[\\]", r"\\\g<0>", str(variables))),
        restart=_RESTART_SECONDS,
        usage=UsageError.exit_status,
        stop=_STOP_SECONDS,
    )
    file = _config_folder() / "systemd" / "user" / f"{name}.service"
    advice = [
        *_preparation(project, command, file, variables),
        "# Start it, now and at each boot:",
        "systemctl --user daemon-reload",
        f"systemctl --user enable --now {name}",
        "loginctl enable-linger",
        f"# Its log: journalctl --user -u {name}",
        f"# To end it: systemctl --user disable --now {name}",
    ]
    return Service(name, text, "\n".join(advice))


def _for_launchd(project: Project, command: Sequence[str], name: str, variables: Path) -> Service:
    library = Path.home() / "Library"
    log, file = library / "Logs" / f"{name}.log", library / "LaunchAgents" / f"{name}.plist"
    agent = {
        "Label": name,
        "ProgramArguments": ["/bin/sh", "-c", _LAUNCHER, name, str(variables), *command],
        "EnvironmentVariables": {"PATH": _search_path()},
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": _RESTART_SECONDS,
        "ExitTimeOut": _STOP_SECONDS,
        "StandardOutPath": str(log),
        "StandardErrorPath": str(log),
    }
    advice = [
        *_access_advice(project),
        *_preparation(project, command, file, variables),
        "# Start it, now and at each login:",
        f"launchctl bootstrap gui/$(id -u) {shlex.quote(str(file))}",
        f"# Its log: {log}",
        f"# To end it: launchctl bootout gui/$(id -u)/{name}, and delete the plist",
    ]
    return Service(name, plistlib.dumps(agent, sort_keys=False).decode(), "\n".join(advice))


def _access_advice(project: Project) -> list[str]:
    own = [(project.root / project.relative(f)).resolve() for f in (".", *project.settings.sources)]
    guarded = [Path("/Volumes"), *((Path.home() / name).resolve() for name in _GUARDED)]
    closed = [str(top) for top in guarded if any(folder.is_relative_to(top) for folder in own)]
    advice = [
        f"# macOS lets no service read {' or '.join(closed)}, which this project needs.",
        "# First move the project and its sources to another folder in your home. Or else add",
        "# /bin/sh, which starts the service, under System Settings > Privacy & Security > Full",
        "# Disk Access; that opens the disk to every shell script that runs in the background.",
    ]
    return advice if closed else []


def _preparation(
    project: Project, command: Sequence[str], file: Path, variables: Path
) -> list[str]:
    webhook = project.settings.notify.url_variable
    # What does not look like a name may be a secret that was pasted in its place.
    example = webhook if webhook.isupper() else DEFAULT_URL_VARIABLE
    private = shlex.quote(str(variables))
    return [
        "# Install the service:",
        shlex.join(["mkdir", "-p", str(file.parent), str(variables.parent)]),
        f"{shlex.join([*command, '--service'])} > {shlex.quote(str(file))}",
        "# Of your variables it gets only PATH. Put keys, tokens and any proxy in this file,",
        f"# one on each line, in the form {example}='https://...'",
        f"touch {private} && chmod 600 {private}",
    ]


def _config_folder() -> Path:
    named = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    return named if named.is_absolute() else Path.home() / ".config"


def _search_path() -> str:
    """A relative folder would mean another place to the service."""
    folders = [f for f in os.get_exec_path() if Path(f).is_absolute() and not _UNWRITABLE.search(f)]
    return os.pathsep.join(dict.fromkeys(folders)) or os.defpath


def _literal(text: str) -> str:
    return text.replace("%", "%%")


def _quoted(word: str) -> str:
    return '"' + _literal(re.sub(r'["\\]', r"\\\g<0>", word)) + '"'
