"""Feedback and gaps in words, for a person or an agent."""

from wiki_build.learning.votes import FeedbackSaved, Gap, Gaps
from wiki_build.project import WIKI_FOLDER
from wiki_build.text.language import one_line, shorten

_LONGEST_SHOWN = 300


def saved_text(saved: FeedbackSaved) -> str:
    effects = [
        *(f"  this wording will find {WIKI_FOLDER}/{path}" for path in saved.aliased),
        *(f"  {WIKI_FOLDER}/{path} will go to review" for path in saved.to_review),
    ]
    opening = f"Saved in {saved.file}, for the next `wiki build`"
    return "\n".join([opening + (":" if effects else "."), *effects])


def gaps_text(found: Gaps) -> str:
    lines = ["asked  last on     question", *map(_row, found.gaps)]
    lines = lines if found.gaps else ["No question is unanswered."]
    lines += ["A higher limit shows more."] * found.has_more
    return "\n".join([*lines, *(f"Warning: {warning}" for warning in found.warnings)])


def _row(gap: Gap) -> str:
    question, before = (shorten(one_line(t), _LONGEST_SHOWN) for t in (gap.question, gap.follows))
    return f"{gap.count:>5}  {gap.last_asked[:10]}  {question}" + f" (after “{before}”)" * bool(
        before
    )
