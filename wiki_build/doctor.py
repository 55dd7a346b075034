"""Trying whether a project is set up right: its settings, sources, models and webhook."""

import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from wiki_build.errors import WikiError
from wiki_build.ingest.scan import scan_sources, source_folders
from wiki_build.models.channel import BadReplyError
from wiki_build.models.discovery import find_offers
from wiki_build.models.entailment import entailed
from wiki_build.models.gateway import Gateway
from wiki_build.models.local import locate_model
from wiki_build.models.prompt import Prompt
from wiki_build.project import SETTINGS_FILE, Project
from wiki_build.schedule import webhook
from wiki_build.settings import Settings
from wiki_build.settings.models import BudgetSettings
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import Usage
from wiki_build.text.phrases import counted


class Check(Struct, frozen=True):
    name: str
    ok: bool
    detail: str


class _Echo(Struct):
    word: str


_WORD = "lantern"
_TRIAL = Prompt(
    'Repeat the word that you are given. Reply with JSON alone: {"word": "..."}',
    {"word": _WORD},
    _Echo,
)


def examine_project(root: Path, *, notify: bool = False) -> list[Check]:
    try:
        project = Project.open(root)
    except WikiError as error:
        return [Check("settings", False, str(error))]
    origin = SETTINGS_FILE if (project.root / SETTINGS_FILE).exists() else "the defaults"
    settings = Check("settings", True, f"{project.settings.mode.title()} mode, from {origin}.")
    return [
        settings,
        _check_sources(project),
        *_check_models(project.settings),
        *_check_entailment(project),
        *_check_webhook(project, notify),
    ]


def _check_sources(project: Project) -> Check:
    try:
        with open_ledger(project.ledger_file) as ledger:
            folders = source_folders(project, ledger.published())
        scan = scan_sources(project, folders)
    except WikiError as error:
        return Check("sources", False, str(error))
    if scan.unreachable:
        first = scan.unreachable[0]
        return Check("sources", False, f"{first.path} {first.reason}")
    where = ", ".join(f"{folder}/" for folder in scan.folders)
    if not scan.documents:
        return Check("sources", True, f"None yet. Put your documents in {where}")
    return Check("sources", True, f"{counted(len(scan.documents), 'document')} in {where}")


def _check_models(settings: Settings) -> Iterator[Check]:
    roles = asdict(settings.models).items()
    models = {role: model for role, model in roles if model and (model.name or model.command)}
    if not models:
        yield Check("models", True, f"Verbatim mode needs no chat model. {_what_could_serve()}")
    for role, model in models.items():
        gateway = Gateway(role, model)
        try:
            gateway.check()
        except WikiError as error:
            yield Check(role, False, str(error))
        else:
            yield from (_trial(gateway), _window(gateway), _price(gateway, settings.budget))
    writer, judge = settings.models.writer, settings.models.chat_judge
    if writer and judge and (writer.name, writer.command) == (judge.name, judge.command):
        advice = (
            f"{writer.label} judges its own text, in a fresh conversation. A different model "
            "misses different things: name one under [models.judge]."
        )
        yield Check("judge's independence", True, advice)


def _what_could_serve() -> str:
    found = [
        offer.found + (f" (for {offer.model.name})" if offer.model.name else "")
        for offer in find_offers()
    ]
    if not found:
        return "No provider's key or agent command was found for distill mode."
    return f"Distill mode could use {' or '.join(found)}; see docs/models.md."


def _trial(gateway: Gateway) -> Check:
    advice = "The model may be too weak to write a wiki; try another."
    start, used = time.monotonic(), list[Usage]()
    try:
        word = gateway.ask(_TRIAL, used.append, may_retry=lambda: False).word
    except BadReplyError as error:
        return Check(gateway.role, False, f"{error} {advice}")
    except WikiError as error:
        return Check(gateway.role, False, str(error))
    label, seconds = gateway.settings.label, time.monotonic() - start
    if word.strip().lower() != _WORD:
        return Check(gateway.role, False, f"{label} could not repeat a word. {advice}")
    detail = f"{label} gave a typed reply in {seconds:.1f} s."
    if thinking := used[0].thinking_tokens:
        detail += (
            f' It thought for {thinking:,} tokens, with `thinking = "{gateway.settings.thinking}"`.'
        )
    if not gateway.takes_schema:
        detail += " Its server takes no schema, so more replies may have to be asked for again."
    return Check(gateway.role, True, detail)


def _window(gateway: Gateway) -> Check:
    detail = f"{gateway.window:,} tokens, of which a reply may take {gateway.reply_limit:,}."
    if gateway.settings.window is None:
        detail += f" If the model has another, set `window` under [models.{gateway.role}]."
    return Check(f"{gateway.role} window", True, detail)


def _price(gateway: Gateway, budget: BudgetSettings) -> Check:
    name = f"{gateway.role} price"
    reading, writing = gateway.cost(10**6, 0), gateway.cost(0, 10**6)
    if reading is not None and writing is not None:
        detail = f"{reading:g} for a million tokens of prompt, {writing:g} for a million of reply."
        detail = f"{detail} {gateway.table_age}" if reading or writing else "Calls count as free."
        return Check(name, True, detail.rstrip())
    if gateway.reports_cost:
        return Check(name, True, "The provider reports what each call has cost.")
    fix = f"Set `input_price` and `output_price` under [models.{gateway.role}]"
    if budget.caps_cost:
        detail = f"Not known, so the cap on cost cannot be kept. {fix}, or cap tokens instead."
        return Check(name, False, detail)
    return Check(name, True, f"Not known, so only tokens are counted. {fix} to count costs.")


def _check_entailment(project: Project) -> list[Check]:
    if not (model := project.settings.models.entailment):
        return []
    trial = [("The door is red.", "The door is red."), ("The door is red.", "The door is blue.")]
    try:
        is_right = entailed(locate_model(model, project.root), trial) == [True, False]
    except WikiError as error:
        return [Check("local judge", False, str(error))]
    detail = "told a true claim from a false one." if is_right else "failed a trial. Try another."
    return [Check("local judge", is_right, f"{model} {detail}")]


def _check_webhook(project: Project, notify: bool) -> list[Check]:
    settings = project.settings.notify
    try:
        webhook.check(settings)
        if not webhook.is_configured(settings):
            return [Check("webhook", False, "None is set; docs/unattended.md says how.")] * notify
        if notify:
            webhook.send(settings, f"Wiki {project.root.name}\nThis is a trial message.", {})
    except WikiError as error:
        return [Check("webhook", False, str(error))]
    return [Check("webhook", True, "Sent." if notify else "Set; --notify sends a trial message.")]
