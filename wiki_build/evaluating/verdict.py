"""An evaluation's findings in sentences."""

from wiki_build.evaluating.results import NAMES, Comparison, Evaluation, Payback, Resource
from wiki_build.text.phrases import counted

_RESOURCES: dict[Resource, str] = {"tokens": "Tokens", "cost": "Money", "seconds": "Time"}
_DEGREES = {
    "more": ("more than", "more often than"),
    "less": ("less than", "less often than"),
    "same": ("as much as", "as often as"),
}


def verdict(found: Evaluation) -> list[str]:
    if not found.scored:
        return ["No question could be scored."]
    sentences = [_on_finding(found, comparison) for comparison in found.comparisons]
    if not sentences:
        sentences.append(
            "What the methods found was not compared. Give the questions `gold` sources, or "
            "`answers` other than yes and no."
        )
    sentences += [_on_payback(found, name, back) for name, back in found.payback.items()]
    if not found.model and found.payback["tokens"].outcome in ("after", "at_once"):
        sentences += _on_brevity(found)
    if found.failed:
        sentences.append(
            f"These figures leave out {counted(found.failed, 'question')} that failed."
        )
    return sentences


def amount(resource: Resource, value: float) -> str:
    if resource == "tokens":
        return f"{value:,.0f}"
    if resource == "cost":
        return f"{value:,.2f}" if value >= 1 else f"{value:.6f}".rstrip("0").rstrip(".")
    return f"{value:,.1f} s" if value >= 1 else f"{value * 1000:.1f} ms"


def _on_finding(found: Evaluation, comparison: Comparison) -> str:
    measure, rival = comparison.measure, NAMES[comparison.baseline]
    much, often = _DEGREES[comparison.outcome]
    claim = {
        "recall": f"The walk found {much} {rival}: recall@{found.k} of",
        "answer_read": f"The walk read a right answer {often} {rival}:",
        "answer_given": f"The walk gave a right answer {often} {rival}:",
    }[measure]
    walk, plain = (getattr(found.methods[m], measure) for m in ("walk", comparison.baseline))
    sentence = (
        f"{claim} {walk:.1%} against {plain:.1%}, better on {comparison.better} and worse on "
        f"{comparison.worse} of {counted(comparison.questions, 'question')}."
    )
    if comparison.outcome != "same" and comparison.may_be_noise:
        sentence += " With so few questions, that may be noise."
    return sentence


def _on_payback(found: Evaluation, resource: Resource, back: Payback) -> str:
    label = _RESOURCES[resource] + (
        " (estimated)" if resource == "tokens" and not found.model else ""
    )
    built = "" if back.build is None else amount(resource, back.build) if back.build else "none"
    build = f"Building took {built}" if built else "What building took is not known"
    if back.walk is None or back.baseline is None:
        why = "the navigator's price is not set" if found.model else "no chat model was asked"
        return f"{label}: not compared, since {why}. {build}."
    outcome = {
        "after": f"earned back after {counted(back.questions or 0, 'question')}",
        "at_once": "earned back at once",
        "never": "never earned back",
        "unknown": "unknown",
    }[back.outcome]
    return (
        f"{label}: {outcome}. {build}; a question takes {amount(resource, back.walk)} by the walk "
        f"and {amount(resource, back.baseline)} by {NAMES[found.baseline]}."
    )


def _on_brevity(found: Evaluation) -> list[str]:
    """A short answer saves tokens even when it is wrong."""
    rows = (row.methods for row in found.questions if not row.error)
    both = [row for row in rows if row[found.baseline].answer_read is not None]
    given = sum(bool(row["walk"].answer_given) for row in both)
    read = sum(bool(row[found.baseline].answer_read) for row in both)
    price = (
        f"The tokens saved have a price: of {counted(len(both), 'question')}, the walk's answer "
        f"was right for {given}, and the chunks of {NAMES[found.baseline]} held the answer for "
        f"{read}."
    )
    return [price] if given < read else []
