"""`language`, and the tables under `[phrases]`."""

import re
from collections.abc import Mapping

from wiki_build.text.phrases import PHRASES, fault_in

_TAG = re.compile(r"[a-z]{2,3}(-[A-Za-z0-9]{2,8}){0,3}")
_SUCH_AS = 'a language tag such as "de", "ja" or "pt-BR"'


def check_languages(language: str, phrases: Mapping[str, Mapping[str, str]]) -> None:
    if language != "auto" and not _TAG.fullmatch(language):
        raise ValueError(f'`language` must be "auto", or {_SUCH_AS}')
    for tag, table in phrases.items():
        if not _TAG.fullmatch(tag):
            raise ValueError(f"the name in `[phrases.{tag}]` must be {_SUCH_AS}")
        for english, words in table.items():
            if english not in PHRASES:
                from difflib import get_close_matches

                (nearest,) = get_close_matches(english, PHRASES, 1, 0)
                raise ValueError(
                    f'`[phrases.{tag}]` has "{english}", which no page has; '
                    f'the nearest is "{nearest}"'
                )
            if fault := fault_in(english, words):
                raise ValueError(f'the words for "{english}" under `[phrases.{tag}]` {fault}')
