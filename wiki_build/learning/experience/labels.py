"""The fixed words of a note. Notes are read by them, so a heading or label must never change."""

from wiki_build.text.language import Language, fold

SCENARIO, CAUSE, STEPS, PARAMETERS = "Scenario", "Cause of failure", "Steps", "Parameters"
VERIFICATION, CORRECTION, ADDITION = "Verification", "Correction to a skill", "Added on {date}"
ENVIRONMENT, TAGS, OWNER, STATUS = "Environment", "Tags", "Owner", "Status"
SKILL_SAYS, SHOULD_SAY = "The skill {skill} says:", "It should say:"
UNPROVEN = "Its steps have yet to work on two different tasks."
PROVEN = "Its steps have worked on two different tasks."
UNUSED = "It has not been known to work since {date}."
FAILING = "It failed the last two times that it was followed."
GIVEN_UP = "It failed on {count} different tasks in a row."
NO_REASON = "No reason was given."

_CHINESE = {
    SCENARIO: "适用场景",
    CAUSE: "失败原因",
    STEPS: "步骤",
    PARAMETERS: "参数",
    VERIFICATION: "验证方法",
    CORRECTION: "对技能的修正",
    ADDITION: "补充于 {date}",
    ENVIRONMENT: "环境",
    TAGS: "标签",
    OWNER: "负责人",
    STATUS: "状态",
    SKILL_SAYS: "技能 {skill} 写的是：",
    SHOULD_SAY: "应改为：",
    UNPROVEN: "这些步骤还没有在两个不同的任务上奏效。",
    PROVEN: "这些步骤已在两个不同的任务上奏效。",
    UNUSED: "自 {date} 以来没有奏效的记录。",
    FAILING: "最近两次照做都失败了。",
    GIVEN_UP: "连续在 {count} 个不同的任务上失败。",
    NO_REASON: "未说明原因。",
    "draft": "草稿",
    "verified": "已验证",
    "stale": "疑似过期",
    "archived": "已归档",
}
_BY_SPELLING = {fold(word): label for label, zh in _CHINESE.items() for word in (label, zh)}


def say(label: str, language: Language, **values: object) -> str:
    return (_CHINESE[label] if language == "zh" else label).format(**values)


def lead_in(label: str, language: Language) -> str:
    return say(label, language) + ("：" if language == "zh" else ": ")


def label_of(words: str) -> str:
    """In either language and any case, or "" for a person's own words."""
    return _BY_SPELLING.get(fold(words.strip(" *:：")), "")
