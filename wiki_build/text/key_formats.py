"""The keys that say by their form whose they are."""

import re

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


def _spelled_out(form: str) -> str:
    return re.sub("[_~@]", lambda piece: _PIECES[piece[0]], form)


# It may follow a Chinese word, or the \n of a string, but is never the end of a longer name.
KEY = re.compile(
    rf"(?:(?<![A-Za-z0-9-])(?<![A-Za-z0-9\\]_)|(?<=\\[nt])|(?<=%3D)|(?<=%20))"
    rf"(?P<secret>{_spelled_out('|'.join(_FORMS))})"
)
# From the :// on. Whoever knows the end of such an address can post to it.
WEBHOOK = re.compile(
    _spelled_out(
        r"://(?:hooks\.slack\.com/(?:services|workflows|triggers)/"
        r"|(?:\w+\.)?discord(?:app)?\.com/api/(?:v\d+/)?webhooks/"
        r"|open\.(?:feishu\.cn|larksuite\.com)/open-apis/bot/(?:v2/)?hook/"
        r"|[\w.-]{1,80}\.office\.com/webhook(?:b2)?/|hooks\.zapier\.com/hooks/catch/"
        r"|sctapi\.ftqq\.com/|api\.day\.app/)"
        r"(?P<secret>(?:~|[/\x40]){12,})"
    )
)
