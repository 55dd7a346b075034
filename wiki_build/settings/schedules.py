"""When work is done while nobody is there, how it is tried again, and where its news goes."""

import re
from collections.abc import Mapping
from datetime import datetime, time
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import Meta
from msgspec.structs import force_setattr

from wiki_build.settings.models import BudgetSettings, Models, ModelSettings
from wiki_build.settings.table import Count, Table, seconds

# As Dagster reads them too.
_CRON_NAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}
ServiceName = Literal[
    "slack", "discord", "telegram", "feishu", "lark", "wecom", "dingtalk", "json", "apprise"
]
DEFAULT_URL_VARIABLE = "WIKI_WEBHOOK_URL"
# A URL pasted here by mistake is refused, and so is never repeated as a variable's name.
_Variable = Annotated[str, Meta(pattern=r"^\w*\Z")]


class Retry(Table, frozen=True):
    quick_retries: Count = 3
    """How many retries come after the quick wait."""
    quick_wait: str = "1m"
    """The wait before each of those."""
    slow_wait: str = "1h"
    """The wait before each further one."""
    guard: str = "6h"
    """When to give up: a duration from the first failure or the schedule's start, or a clock time
    such as "07:00"."""

    def __post_init__(self) -> None:
        for key in ("quick_wait", "slow_wait"):
            if not seconds(getattr(self, key), key):
                raise ValueError(f"`{key}` must be longer than 0")
        if self.guard_time is None:
            try:
                seconds(self.guard)
            except ValueError:
                raise ValueError(
                    '`guard` must be a duration such as "6h", or a clock time such as "07:00"'
                ) from None

    @property
    def guard_time(self) -> time | None:
        found = re.fullmatch("([01]?[0-9]|2[0-3]):([0-5][0-9])", self.guard)
        return time(int(found[1]), int(found[2])) if found else None


class WatchSettings(Table, frozen=True):
    builds: Literal["all", "free", "none"] = "all"
    """What a save sets off. With "free", whatever needs a chat model waits for a schedule or for
    `wiki build`."""
    quiet: str = "30s"
    """How long a file must lie unchanged before a chat model is asked about it, or an edited page
    or setting starts a build."""

    def __post_init__(self) -> None:
        seconds(self.quiet, "quiet")


class BackgroundSettings(Table, frozen=True):
    enabled: bool = True
    """Whether commands leave a process behind that keeps the models loaded for the next."""
    idle: str = "10m"
    """How long it stays after the last command."""

    def __post_init__(self) -> None:
        seconds(self.idle, "idle")


class Schedule(Table, frozen=True):
    """A job of `wiki up`. It needs `cron` or `after`, except that `mine` and `refresh` default to
    weekly."""

    job: Literal["build", "health", "ask", "script", "mine", "refresh"] = "build"
    """What to run."""
    cron: str = ""
    """Five fields, or `@hourly`, `@daily`, `@weekly` or `@monthly`."""
    timezone: str = ""
    """A name such as `Asia/Shanghai`, in place of the machine's."""
    after: str = ""
    """The schedule whose success starts this one."""
    question: str = ""
    """What `ask` asks. `{output}` stands for the output of the job that it follows."""
    command: tuple[str, ...] = ()
    """What `script` runs, in the project's folder and with no shell. It reads that output on
    standard input."""
    timeout: str = "1h"
    """After this a script gets SIGTERM, and is killed five seconds later."""
    tell: bool = True
    """Whether its result is news. A failure always is."""
    model: ModelSettings | None = None
    """A chat model in place of the writer or the navigator."""
    budget: BudgetSettings = BudgetSettings()
    """Caps that overrule the project's. A cap on a run covers its retries."""

    def __post_init__(self) -> None:
        if self.job in ("mine", "refresh") and not (self.cron or self.after):
            force_setattr(self, "cron", "@weekly")
        if bool(self.cron) == bool(self.after):
            raise ValueError("A schedule needs either `cron` or `after`")
        for job, key in (("ask", "question"), ("script", "command")):
            if (self.job == job) != bool(getattr(self, key)):
                raise ValueError(f'`job = "{job}"` needs a `{key}`, and no other job takes one')
        if self.job not in ("build", "ask", "mine") and (
            self.model or self.budget != BudgetSettings()
        ):
            raise ValueError(f'`job = "{self.job}"` takes no `model` and no `budget`')
        seconds(self.timeout, "timeout")
        try:
            ZoneInfo(self.timezone or "UTC")
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError('`timezone` must be a name such as "Asia/Shanghai"') from None
        if self.cron:
            _check_cron(self.cron_fields)

    @property
    def cron_fields(self) -> str:
        return _CRON_NAMES.get(self.cron, " ".join(self.cron.split()))

    def question_after(self, output: str) -> str:
        """With the output of the job that it follows."""
        return self.question.replace("{output}", output)


def _check_cron(cron: str) -> None:
    from cronsim import CronSim, CronSimError

    try:
        if len(cron.split()) != 5:
            raise CronSimError("Wrong number of fields")
        next(CronSim(cron, datetime(2000, 1, 1)))
    except (CronSimError, StopIteration) as error:
        raise ValueError(
            '`cron` must be a minute, an hour, a day, a month and a weekday, such as "0 2 * * *" '
            f"({str(error).lower() or 'that time never comes'})"
        ) from None


def check_schedules(schedules: Mapping[str, Schedule], models: Models) -> None:
    for name, schedule in schedules.items():
        if schedule.job == "build" and schedule.model and not models.writer:
            raise ValueError(
                f"`schedules.{name}.model` stands in for [models.writer]; set that too"
            )
        chain = [name]
        while leader := schedules[chain[-1]].after:
            if leader not in schedules:
                raise ValueError(f"`schedules.{chain[-1]}.after` names no schedule")
            if leader in chain:
                raise ValueError(f"`after` leads in a circle: {', '.join([*chain, leader])}")
            chain.append(leader)


class NotifySettings(Table, frozen=True):
    """Where `wiki up` sends news."""

    url: str = ""
    """The webhook's URL. It is a secret, so a variable is safer."""
    url_variable: _Variable = ""
    """The variable that holds the URL, if it is not `WIKI_WEBHOOK_URL`."""
    service: ServiceName | Literal["auto"] = "auto"
    """By default the URL decides, and an unknown host is sent JSON."""
    chat_id: int | str = ""
    """For Telegram, the chat's number or "@channel"."""
    secret_variable: _Variable = ""
    """The variable with the secret of a Feishu, Lark or DingTalk bot that wants signatures."""
    keyword: Annotated[str, Meta(max_length=100)] = ""
    """Opens each message, for a bot that requires it."""
    gap: str = "10m"
    """The least time between two messages about saved files."""

    def __post_init__(self) -> None:
        seconds(self.gap, "gap")
        if self.url and self.url_variable:
            raise ValueError("A webhook needs either a `url` or a `url_variable`, and not both")
