"""Files that systems and editors leave among a person's own."""

import re

_SYSTEM_FILES = {"thumbs.db", "desktop.ini"}
# Of Vim, Emacs, Office, JetBrains' editors and browsers, and of saving in one step.
_TEMPORARY = re.compile(
    r"4913|#.*#|~\$.*|.*(~|___jb_(tmp|old)___|\.(swp|swx|tmp|crswap|crdownload|part))"
    r"|.*\.(md|txt)\.(tmp\.[\d.]+|sb-[\w-]+)",
    re.IGNORECASE | re.DOTALL,
)


def is_clutter(name: str) -> bool:
    return name.lower() in _SYSTEM_FILES or _TEMPORARY.fullmatch(name) is not None
