"""What a lesson must have to be kept."""

import json
import re
from collections.abc import Iterable, Mapping

from wiki_build.documents.tags import distinct_tags
from wiki_build.errors import UsageError
from wiki_build.learning.experience.matching import environment_of, spelt
from wiki_build.learning.experience.results import Lesson, Value
from wiki_build.notes.cleaning import LONGEST_TEXT, fit_to_keep
from wiki_build.pages.naming import slug
from wiki_build.text.language import one_line, size

LONGEST_LINE = 500
_MOST_ITEMS = 100
# Long enough for "exit 0", and for three Chinese characters.
_SHORTEST = 6
_FILLER = re.compile(
    r"(?:\b(?:n/?a|none|nothing|null|todo|tbd|unknown|ok|okay|done|yes|no|not|yet|i|we|it|this|that"
    r"|the|is|was|has|been|just|now|and|fine|fix(?:ed)?|solved?|work(?:s|ed)?|problem|issue|bug"
    r"|success(?:ful(?:ly)?)?|(?:un)?(?:tested|verified|checked)|looks?|good|see|above|should)\b"
    r"|执行|成功|已经?|解决|修复|问题|验证|测试|完成|暂无|未知|没有|[我了未无待]|[\W_])",
    re.IGNORECASE,
)
_STEP_NUMBER = re.compile(r"^(?:\d{1,2}[.)]|[-*]) +")


def line_of(text: str, what: str) -> str:
    line = one_line(fit_to_keep(text, f"`{what}`"))
    if len(line) > LONGEST_LINE:
        raise UsageError(f"`{what}` is too long. Keep it within {LONGEST_LINE} characters.")
    return line


def type_of(task_type: str) -> str:
    line = line_of(task_type, "task_type")
    return slug(line) if re.search(r"[^\W_]", line) else ""


def tags_of(tags: Iterable[str]) -> tuple[str, ...]:
    lines = (line_of(tag, "tags") for tag in tags)
    return distinct_tags(part.strip() for line in lines for part in re.split("[,，、;；]", line))


def clean_environment(environment: Mapping[str, str]) -> dict[str, str]:
    # Whole, since it is the name that shows a value to be a secret.
    return environment_of(line_of(setting, "environment") for setting in spelt(environment))


def cleaned(lesson: Lesson) -> Lesson:
    """Without secrets, control characters and empty items."""
    for name in ("tags", "environment", "steps", "parameters"):
        if len(getattr(lesson, name)) > _MOST_ITEMS:
            raise UsageError(f"There are too many `{name}`. Give {_MOST_ITEMS} at most.")
    if sum(map(len, lesson.steps)) > LONGEST_TEXT:
        raise UsageError(f"`steps` are too long. Keep them within {LONGEST_TEXT:,} characters.")
    steps = (_STEP_NUMBER.sub("", fit_to_keep(step, "`steps`")) for step in lesson.steps)
    texts = ("scenario", "cause", "verification", "skill_step", "corrected_step")
    lines = ("owner", "title", "skill", "entry")
    return Lesson(
        task_type=type_of(lesson.task_type),
        tags=tags_of(lesson.tags),
        environment=clean_environment(lesson.environment),
        steps=tuple(filter(None, steps)),
        parameters=dict(_parameter(*item) for item in lesson.parameters.items() if item[0].strip()),
        **{name: fit_to_keep(getattr(lesson, name), f"`{name}`") for name in texts},
        **{name: line_of(getattr(lesson, name), name) for name in lines},
    )


def _parameter(name: str, value: Value) -> tuple[str, str]:
    is_plain = isinstance(value, str) and "\n" not in value and value == one_line(value) != ""
    written = value if is_plain else json.dumps(value, ensure_ascii=False)
    name = line_of(name, "parameters")
    # With its name, which may show it to be a secret.
    whole = fit_to_keep(f"{name}={written}", "`parameters`")
    return name, whole[len(name) + 1 :]


def lacks_of(lesson: Lesson) -> list[str]:
    correction = (lesson.skill, lesson.skill_step, lesson.corrected_step)
    needs = {
        "Not findable: give a `task_type`, such as pdf-to-markdown.": lesson.task_type,
        "Not findable: give `tags`, such as the tools and formats that it concerns.": lesson.tags,
        "Not findable: give a `scenario`, which says when it applies.": _says(lesson.scenario),
        "Not reproducible: give the `environment` with its versions, such as python=3.12.": (
            lesson.environment
        ),
        "Not reproducible: give `steps` that someone else could follow.": (
            _says(" ".join(lesson.steps))
        ),
        "Not reproducible: give a `verification`, which says how the result was checked.": (
            _says(lesson.verification)
        ),
        "Adds nothing: give the `cause` of the failure, the `parameters` that worked, or a "
        "correction to a skill.": _says(lesson.cause) or lesson.parameters or any(correction),
        "A correction needs the `skill`, the `skill_step` as it stands, and a `corrected_step` "
        "that differs from it.": (
            not any(correction) or (all(correction) and lesson.skill_step != lesson.corrected_step)
        ),
        "Nobody answers for it: give an `owner`.": lesson.owner,
    }
    return [lack for lack, is_met in needs.items() if not is_met]


def _says(text: str) -> bool:
    """False for such as "it works now" and "not tested"."""
    rest = _FILLER.sub("", text)
    return size(rest) >= 3 and size(text) >= _SHORTEST
