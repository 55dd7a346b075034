"""When a limit ends, as a server's headers or words give it."""

import math
import re
import time
from datetime import datetime, timedelta
from email.utils import mktime_tz, parsedate_tz

from dateutil import parser, tz

# Gemini's, in the body.
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"([\d.]+)s"')
# Since the epoch: "limit reached|1750000000", and OpenRouter's header, which its body repeats.
_EPOCH = re.compile(r'(?:\||x-ratelimit-reset"?:\s*"?)(\d{10})(?:\d{3})?\b', re.IGNORECASE)
# "resets Mon 12:00am", "resets Oct 6, 1pm (Europe/Oslo)", "access on 2026-09-01 at 00:00 UTC".
_CLOCK_TIME = re.compile(
    r"(?:resets?|regain access|try again)(?: at| on)? "
    r"(?P<day>[\w, -]{0,24}?)(?P<time>\b\d\d?(?::\d\d)? ?[ap]m|\b\d\d:\d\d)"
    r"(?: \(?(?P<zone>UTC|\w+/[\w/+-]+))?",
    re.IGNORECASE,
)


def asked_wait(header: str, body: str = "") -> float | None:
    """In seconds. `header` is the value of Retry-After: a number of them, or a date."""
    delay = _RETRY_DELAY.search(body)
    try:
        if date := parsedate_tz(header):
            return max(mktime_tz(date) - time.time(), 0)
        seconds = float(delay[1] if delay and not header else header)
    except (ValueError, OverflowError):
        return until_reset(body)
    return max(seconds, 0) if math.isfinite(seconds) else None


def until_reset(text: str) -> float | None:
    """The seconds until the time that the text names. Without a zone, that is this machine's."""
    if epoch := _EPOCH.search(text):
        return max(int(epoch[1]) - time.time(), 0)
    if not (found := _CLOCK_TIME.search(text)):
        return None
    day, now = found["day"], datetime.fromtimestamp(time.time(), tz.gettz(found["zone"]))
    try:
        then = parser.parse(day + found["time"], default=now.replace(minute=0, second=0))
    except (ValueError, OverflowError):
        return None
    if then < now and not re.search(r"\d", day):
        then += timedelta(days=7 if day else 1)
    # A date that seems past is in another year or zone.
    return then.timestamp() - now.timestamp() if then >= now else None
