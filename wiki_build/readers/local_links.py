"""Moving a copy's links to other files into definitions at its end.

The copy lies in another folder than its original. This way only lines that nothing cites differ
between the text that is compiled and the one that is published.
"""

import re
from urllib.parse import quote

_CODE_OR_TARGET = re.compile(
    r"^[ \t>]*(?P<fence>`{3,}|~{3,})(?s:.*?)(?:^[ \t>]*(?P=fence)|\Z)"
    r"|\\.|(?P<ticks>`+).+?(?P=ticks)"
    r"|\]\((?!(?!figure:)[a-z][a-z0-9+.-]+:|#|//)"
    r"(?P<target>[^\s()<>\[\]\\]{1,500})(?: \"[^\"\n]*\")?\)",
    re.MULTILINE | re.IGNORECASE,
)


def with_definitions(markdown: str) -> str:
    # Labels are told apart without case.
    targets: dict[str, str] = {}

    def named(match: re.Match[str]) -> str:
        if not (target := match["target"]):
            return match[0]
        target = re.sub(r"[|`*$^]", lambda special: quote(special[0]), target)
        is_free = targets.setdefault(target.casefold(), target) == target
        return f"][./{target}]" if is_free else match[0]

    text = _CODE_OR_TARGET.sub(named, markdown)
    definitions = "".join(f"[./{target}]: {target}\n" for target in targets.values())
    return f"{text}\n{definitions}" if definitions else text
