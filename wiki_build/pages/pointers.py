"""The sentences in which an author links to something."""

import re
from collections.abc import Iterable, Iterator

from wiki_build.ingest.parsing.model import Block, Ref, without_refs
from wiki_build.ingest.parsing.passages import plain_text
from wiki_build.pages.outline import Target
from wiki_build.text.language import one_line, shorten, size
from wiki_build.text.markup import loose_key
from wiki_build.text.sentences import whole_sentences

_LONGEST, _LEAD_IN = 240, 140
# With less beside the link, as in "See there", a sentence needs what it stands under.
FEWEST_LETTERS = 24


def pointers_in(blocks: Iterable[Block]) -> tuple[tuple[Target, str], ...]:
    """For each target that may be a page, the first sentence that links there."""
    found: dict[Target, str] = {}
    for block in blocks:
        if block.kind in ("paragraph", "list", "quote", "table", "footnote"):
            for target, sentence in _pointers(block):
                found.setdefault(target, sentence)
    return tuple(found.items())


def _pointers(block: Block) -> Iterator[tuple[Target, str]]:
    markdown, end = without_refs(block.parts), 0
    for part in block.parts:
        start, end = end, end + len(without_refs((part,)))
        if not isinstance(part, Ref) or part.is_image or "://" in part.target:
            continue
        label = plain_text(markdown[start:end])
        passages = [p for p in block.passages if p.first <= part.line <= p.last]
        if block.kind == "table":
            rows = (i for p in passages for i in p.items if i.first <= part.line <= i.last)
            sentence = next((row.text for row in rows), "")
        else:
            first, last = whole_sentences(markdown, (start, end))
            # A quotation or an item can have several paragraphs.
            before = re.split(r"\n[\s>]*\n", markdown[first:start])[-1]
            after = re.split(r"\n[\s>]*\n", markdown[end:last])[0]
            sentence = plain_text(re.sub(r"(?m)^[\s>]+", "", before + markdown[start:end] + after))
        # What a person has struck out is in no passage.
        if not (passages and (key := loose_key(sentence)) and key in loose_key(block.text)):
            continue
        sentence = around(label, one_line(sentence))
        above = [text for text in passages[0].context if loose_key(text) not in key]
        if above and size(key) - size(loose_key(label)) < FEWEST_LETTERS:
            sentence = f"{shorten(above[-1], _LEAD_IN).rstrip(':：.。')}: {sentence}"
        yield Target.of(part), sentence


def around(label: str, sentence: str) -> str:
    """A long one loses its end, and as many clauses of its start as keep the link in view."""
    while label in sentence and label not in shorten(sentence, _LONGEST):
        if not (clause := re.search(r"[,;:] |[，；：]", sentence[: sentence.index(label)])):
            break
        sentence = f"…{sentence[clause.end() :]}"
    return shorten(sentence, _LONGEST).rstrip(":：,;，；")
