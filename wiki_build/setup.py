"""Starting a project, and trying whether it is set up right."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from wiki_build.errors import UsageError, WikiError
from wiki_build.ingest.scan import holds_documents, scan_sources, source_folders
from wiki_build.models.channel import BadReplyError
from wiki_build.models.discovery import Offer, find_offers
from wiki_build.models.entailment import entailed
from wiki_build.models.gateway import Gateway
from wiki_build.models.local import locate_model
from wiki_build.models.prompt import Prompt
from wiki_build.project import DEFAULT_SOURCE_FOLDER, SETTINGS_FILE, Project
from wiki_build.schedule import webhook
from wiki_build.settings import Flavor, Settings
from wiki_build.settings.models import BudgetSettings
from wiki_build.store.ledger import open_ledger
from wiki_build.store.records import Generation, Usage

TEMPLATE = """\
# Every setting is optional.
sources = {sources}
flavor = "{flavor}"  # how links are written: "markdown", "github" or "obsidian"
# language = "auto"  # of the headings that the build adds: "auto", "en" or "zh"
{writer}
# [embedding]
# model = "auto"  # or any sentence-transformers model, by name or folder

# [links]
# limit = 8
# min_confidence = 0.5

# `wiki up` builds on save, and at these times.
# [schedules.night]
# cron = "0 1 * * *"
"""
_NO_OFFER = """
# With a chat model, such as a local one, pages can be distilled from several sources.
# mode = "distill"
# [models.writer]
# name = "ollama_chat/MODEL"
# [models.navigator]  # words the answers of `wiki ask`
# name = "ollama_chat/MODEL"
"""


# Trying each configured model with one tiny call.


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


def check_models(settings: Settings) -> Iterator[Check]:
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


# Starting a project, and examining one.


def init_project(
    root: Path,
    folders: Sequence[str] = (),
    flavor: Flavor | None = None,
    offer: Offer | None = None,
    accepts: Callable[[Offer], bool] = lambda _: False,
) -> Project:
    """`accepts` is asked last, so that nobody answers a question for nothing."""
    if (root / SETTINGS_FILE).exists():
        raise UsageError(f"{root / SETTINGS_FILE} already exists. Edit it, or run `wiki build`.")
    root.mkdir(parents=True, exist_ok=True)
    project = Project.open(root)
    sources = [project.relative(folder) for folder in folders]
    for folder in sources:
        if not (project.root / folder).is_dir():
            raise UsageError(f"{folder} is not a folder. Name one that holds your documents.")
    if not sources:
        raw = project.root / DEFAULT_SOURCE_FOLDER
        if not raw.exists() and holds_documents(project.root):
            sources = ["."]
        else:
            raw.mkdir(exist_ok=True)
            sources = [DEFAULT_SOURCE_FOLDER]
    text = TEMPLATE.format(
        sources=json.dumps(sources, ensure_ascii=False),
        flavor=flavor or _guess_flavor(project.root),
        writer=_writer_lines(offer, accepts(offer)) if offer else _NO_OFFER,
    )
    (project.root / SETTINGS_FILE).write_text(text, encoding="utf-8")
    return Project.open(root)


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
        *check_models(project.settings),
        *_check_entailment(project),
        *_check_webhook(project, notify),
    ]


def _check_sources(project: Project) -> Check:
    try:
        scan = scan_sources(project, source_folders(project, _published(project)))
    except WikiError as error:
        return Check("sources", False, str(error))
    if scan.unreachable:
        first = scan.unreachable[0]
        return Check("sources", False, f"{first.path} {first.reason}")
    count, folders = len(scan.documents), ", ".join(f"{folder}/" for folder in scan.folders)
    if not count:
        return Check("sources", True, f"None yet. Put your documents in {folders}")
    return Check("sources", True, f"{count:,} document{'s' * (count > 1)} in {folders}")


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


def _published(project: Project) -> Generation:
    with open_ledger(project.ledger_file) as ledger, ledger.transaction():
        return ledger.published()


def _writer_lines(offer: Offer, accepted: bool) -> str:
    model = offer.model
    choice = f'name = "{model.name}"' if model.name else f"command = {json.dumps(model.command)}"
    note = "# In distill mode a chat model writes the pages, and the sources are sent to it."
    lines = ['mode = "distill"', "[models.writer]", f"{choice}  # uses {offer.found}"]
    lines += ["[models.navigator]  # words the answers, and is sent the questions", choice]
    return "\n".join(["", note, *(line if accepted else f"# {line}" for line in lines), ""])


def _guess_flavor(root: Path) -> Flavor:
    if (root / ".obsidian").is_dir():
        return "obsidian"
    for folder in (root, *root.parents):
        git_config = folder / ".git" / "config"
        if git_config.is_file():
            return "github" if b"github.com" in git_config.read_bytes() else "markdown"
    return "markdown"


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
