"""Masking keys and passwords in a text.

A pattern is tried only where a plain search has found a sign of it, and reads a bounded stretch
from there, so that no text can take long.
"""

import re
import string
from collections.abc import Iterator

from wiki_build.errors import UsageError
from wiki_build.text.language import CONTROL
from wiki_build.text.secret_labels import after_label, labels_in, near_label
from wiki_build.text.secret_settings import in_addresses, in_commands, in_inserts, in_settings
from wiki_build.text.secret_tables import in_tables
from wiki_build.text.secret_values import (
    Place,
    Span,
    is_code,
    is_drawn,
    is_made_up,
    is_mixed,
    is_password,
)

# In Markdown that a converter wrote, a backslash may stand before an underscore or a dash.
_PIECES = {"_": r"\\?_", "~": r"(?:[A-Za-z0-9]|\\?[_-])", "@": "[A-Za-z0-9]"}
_FORMS = (
    # Model providers.
    r"sk-~{20,}|sk_~{24,}|hf_@{30,}|gsk_@{40,}|r8_@{30,}|(?:xai|pplx|nvapi|tvly|csk)-~{30,}",
    r"(?:lsv2|pcsk|fw|jina)_~{24,}|[0-9a-f]{32}\.@{16}(?!@)",
    # Clouds.
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?!@)|AIza~{35,}|ya29\.~{30,}|GOCSPX-~{24,}|1//0~{40,}",
    r"LTAI@{12,20}(?!@)|AKID@{32}|AKLT~{16,}|do[opr]_v1_[0-9a-f]{64}|dapi[0-9a-f]{32}",
    r"hv[sbr]\.~{24,}|dp\.(?:pt|st|ct)\.~{30,}|(?:sbp|sb_secret|glsa|glc|nfp)_~{24,}|tskey-~{20,}",
    r"@{14}\.atlasv1\.~{60,}|AGE-SECRET-KEY-1[A-Z0-9]{58}",
    # Git hosts and registries.
    r"gh[pousr]_@{30,}|github_pat_~{40,}|gl(?:pat|dt|rt|ptt|cbt|oas)-~{20,}(?:\.@{2}\.@{9})?",
    r"npm_@{36,}|pypi-AgE~{50,}|dckr_pat_~{24,}|rubygems_[0-9a-f]{48}|AT[AC]TT~{40,}(?:=@{8})?",
    # Chat, mail and notes.
    r"(?:xox[abeoprs]|xapp)-\d~{16,}|(?:bot)?\d{8,10}:AA~{32,}|[MNO]~{23,27}\.~{6}\.~{27,}",
    r"SG\.~{20,}\.~{40,}|key-[0-9a-f]{32}|[0-9a-f]{32}-us\d{1,2}|SK[0-9a-f]{32}|xkeysib-~{60,}",
    r"(?:ntn|secret|lin_api|figd)_~{40,}|PMAK-~{40,}|pat@{14}\.[0-9a-f]{64}",
    # Payment.
    r"[sr]k_(?:live|test|prod)_@{16,}|whsec_[A-Za-z0-9+/]{24,}=*|shp(?:at|ca|pa|ss)_[0-9a-f]{32}",
    r"sq0(?:atp|csp)-~{22,}",
    # A JSON web token.
    r"eyJ~{8,}\.eyJ~{8,}\.~{10,}",
)
MASK = "‹masked›"
# Where code allows only ASCII: in a string of bytes, and in place of a name.
_PLAIN_MASK = "MASKED"
_NEEDS_PLAIN = re.compile(r"""(?:\b(?:b|br|rb)["']+[^"']*|\s=\s+)\Z""", re.IGNORECASE)

_IN_KEY = string.ascii_lowercase + string.digits + "_-\\.:/+="
_KEY_CHARACTERS = {code: "k" if chr(code) in _IN_KEY else " " for code in range(128)}
_LONG_RUN = re.compile("k" * 16 + "k*")
_LONGEST_KEY = 8192

# A mask can change how its neighbours read, so a text is read again until nothing is found.
_MOST_READINGS = 5

_KEY_BLOCK = re.compile(r"PRIVATE KEY(?: BLOCK)?(?: ?\\?-){4,5}")
# Between the lines of a key stands whatever code, a quote or a comment needs there.
_KEY_LINE = re.compile(
    r"(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,100}+|\\+[nr]|<br>|//|[bru](?=[\"'])"
    r"|\+(?=[\s\"'])|[\s\"'`,.>#*\\]){0,200}+"
    r"(?P<secret>(?:[A-Za-z0-9]|\\?[+/=])++)"
)
_KEY_END = re.compile(r"(?:\\+[nr]|[\s\"'`,.>#*\\+/b]|<br>|=\S{4}){0,100}+-{4,5} ?END")
_FULL_LINE = 20
LONGEST_TEXT = 20_000


def _spelled_out(form: str) -> str:
    return re.sub("[_~@]", lambda piece: _PIECES[piece[0]], form)


# The keys that say by their form whose they are.
# It may follow a Chinese word, or the \n of a string, but is never the end of a longer name.
_KEY = re.compile(
    rf"(?:(?<![A-Za-z0-9-])(?<![A-Za-z0-9\\]_)|(?<=\\[nt])|(?<=%3D)|(?<=%20))"
    rf"(?P<secret>{_spelled_out('|'.join(_FORMS))})"
)
# From the :// on. Whoever knows the end of such an address can post to it.
_WEBHOOK = re.compile(
    _spelled_out(
        r"://(?:hooks\.slack\.com/(?:services|workflows|triggers)/"
        r"|(?:\w+\.)?discord(?:app)?\.com/api/(?:v\d+/)?webhooks/"
        r"|open\.(?:feishu\.cn|larksuite\.com)/open-apis/bot/(?:v2/)?hook/"
        r"|[\w.-]{1,80}\.office\.com/webhook(?:b2)?/|hooks\.zapier\.com/hooks/catch/"
        r"|sctapi\.ftqq\.com/|api\.day\.app/)"
        r"(?P<secret>(?:~|[/\x40]){12,})"
    )
)


def masked(text: str, *, is_configuration: bool = False) -> tuple[str, list[int]]:
    """The text with every line where it was, and the lines in which something was masked."""
    lines: set[int] = set()
    for _ in range(_MOST_READINGS):
        if not (found := _secrets(text, is_configuration)):
            break
        text, changed = _replaced(text, found)
        lines.update(changed)
    return text, sorted(lines)


def _secrets(text: str, is_configuration: bool) -> dict[Span, str]:
    """Each with its mask."""
    # In ASCII, where no lower case is longer, so that offsets hold.
    lowered = text.encode("ascii", errors="replace").lower().decode()
    labels = labels_in(text, lowered)
    spans = {
        *_known_keys(text, lowered),
        *_webhooks(text),
        *in_addresses(text),
        *in_commands(text, lowered),
        *in_tables(text, labels),
        *(in_inserts(text) if "insert" in lowered or "replace into" in lowered else ()),
        *(in_settings(text) if is_configuration else ()),
        *(span for label in labels for span in after_label(text, label)),
        *(span for label in labels for span in near_label(text, label)),
    }
    spans.update(_repeats(text, {text[start:end] for start, end in spans}))
    return {span: _mask_at(text, span[0]) for span in spans} | dict(_private_keys(text))


def _replaced(text: str, found: dict[Span, str]) -> tuple[str, list[int]]:
    pieces: list[str] = []
    lines: dict[int, None] = {}
    position, line = 0, 1
    for (start, end), mask in sorted(found.items()):
        if start >= position:
            line += text.count("\n", position, start)
            lines[line] = None
            pieces += text[position:start], mask
        position = max(position, end)
    return "".join([*pieces, text[position:]]), list(lines)


def _mask_at(text: str, start: int) -> str:
    return _PLAIN_MASK if _NEEDS_PLAIN.search(text, max(0, start - 100), start) else MASK


def _known_keys(text: str, lowered: str) -> Iterator[Span]:
    for run in _LONG_RUN.finditer(lowered.translate(_KEY_CHARACTERS)):
        # A longer run is an image or the like, in which any prefix turns up by chance.
        if run.end() - run.start() <= _LONGEST_KEY:
            for key in _KEY.finditer(text, *run.span()):
                if not is_made_up(key[0].replace("\\", "")):
                    yield key.span()


def _webhooks(text: str) -> Iterator[Span]:
    return (found.span("secret") for found in _WEBHOOK.finditer(text) if is_drawn(found["secret"]))


def _repeats(text: str, secrets: set[str]) -> Iterator[Span]:
    """Where a secret that could be no word stands again with no label."""
    mixed = (each for each in secrets if len(each) >= 8 and is_mixed(each))
    distinct = [s for s in mixed if is_password(s, Place.PROSE) and not is_code(s, among_code=True)]
    if not distinct:
        return
    import ahocorasick

    automaton = ahocorasick.Automaton()
    for secret in distinct:
        automaton.add_word(secret, len(secret))
    automaton.make_automaton()
    for last, length in automaton.iter(text):
        start, end = last + 1 - length, last + 1
        if not re.search("[A-Za-z0-9]", text[start - 1 : start] + text[end : end + 1]):
            yield start, end


def _private_keys(text: str) -> Iterator[tuple[Span, str]]:
    """Line by line, so that the quotes and escapes between them stay."""
    position = 0
    for opening in _KEY_BLOCK.finditer(text):
        is_end = "END" in text[max(0, opening.start() - 16) : opening.end()]
        if is_end or opening.start() < position:
            continue
        mask, position = _mask_at(text, opening.start()), opening.end()
        while line := _KEY_LINE.match(text, position):
            is_last = position > opening.end() and _KEY_END.match(text, line.end())
            if len(line["secret"]) < _FULL_LINE and not is_last:
                break
            yield line.span("secret"), mask
            position = line.end()


def fit_to_keep(text: str, what: str) -> str:
    """A caller's text without control characters and secrets. `what` names it in an error."""
    if len(text) > LONGEST_TEXT:
        raise UsageError(f"{what} is too long. Keep it within {LONGEST_TEXT:,} characters.")
    text = text.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n")
    return masked(CONTROL.sub("", text))[0].strip()
