"""Which of a subject's claims still hold, and how a page shows the others.

A claim is known here by its source's own sentences, which no model, move or clone changes.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from wiki_build.distill.articles import label, lead_ins, subheading
from wiki_build.distill.findings import Finding
from wiki_build.distill.reviews import Arrangement
from wiki_build.hashing import digest_text
from wiki_build.pages.claims import Claim, PageClaims
from wiki_build.store.decisions import Settlement
from wiki_build.text.language import Language, one_line, size
from wiki_build.text.markup import escape
from wiki_build.text.numbers import figures_in, numbers_in
from wiki_build.text.phrases import phrase
from wiki_build.text.sentences import split_sentences
from wiki_build.text.words import content_stems

# An old claim that is longer than this many times its repetition may have said more.
_AS_LONG = 1.25


def sentences_of(*claims: Claim) -> frozenset[str]:
    """Hashes of the sentences that they rest on."""
    texts = (claim.quoted or claim.block.text or repr(claim.block.parts) for claim in claims)
    return frozenset(digest_text(one_line(s))[:10] for text in texts for s in split_sentences(text))


def with_fates(
    findings: Sequence[Finding], superseded: Collection[str], settlements: Sequence[Settlement]
) -> list[Finding]:
    """Where all the sources are superseded, no claim is set apart: the page says so as a whole."""
    is_mixed = len({finding.claim.source in superseded for finding in findings}) > 1
    if not (is_mixed or settlements):
        return list(findings)
    own = {finding.id: sentences_of(finding.claim) for finding in findings}
    old = {finding.id for finding in findings if is_mixed and finding.claim.source in superseded}
    current = {sentence for claim in own.keys() - old for sentence in own[claim]}
    # A decision lapses when the words of any side change.
    holding = [each for each in settlements if all(side <= current for side in each.sides)]

    def fated(finding: Finding) -> Finding:
        said = own[finding.id]
        if finding.id in old and said <= current:
            return replace(finding, fate="unchanged", case="", links=())
        if finding.id in old:
            return replace(finding, fate="superseded")
        if any(said & each.overruled for each in holding):
            return replace(finding, fate="overruled")
        settled = (n for n, each in enumerate(holding) if any(said & side for side in each.sides))
        return replace(finding, settled=tuple(settled))

    fates = {finding.id: fated(finding) for finding in findings}
    for figure, lead in lead_ins(findings).items():
        if fates[figure].fate == "superseded":
            fates[lead.id] = replace(lead, fate="superseded")
    return list(fates.values())


def beside_their_likes(parts: list[list[Finding]], past: Sequence[Finding]) -> list[list[Finding]]:
    """Each past claim joins the part that has its nearest current one, to be compared with that."""
    homes: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for number, part in enumerate(parts if past and len(parts) > 1 else ()):
        for finding in part:
            for stem in content_stems(finding.claim.block.text):
                homes[stem].append((number, finding.id))
    joined, by_id = [list(part) for part in parts], {finding.id: finding for finding in past}
    announced = {lead.id: by_id[figure] for figure, lead in lead_ins(past).items()}
    for finding in past:
        scores: dict[tuple[int, str], float] = defaultdict(float)
        words = announced.get(finding.id, finding).claim.block.text
        for stem in sorted(content_stems(words) & homes.keys()):
            for home in homes[stem]:
                scores[home] += 1 / len(homes[stem])
        joined[max(scores, key=scores.__getitem__, default=(0, ""))[0]].append(finding)
    return joined


def in_force(findings: Sequence[Finding], said: Arrangement) -> Arrangement:
    """With only the disputes that are still open."""
    current = {finding.id: finding for finding in findings if not finding.fate}
    conflicts = []
    for group in said.conflicts:
        sides = [current[claim] for claim in group if claim in current]
        is_left = len(sides) == len(group) or len({side.claim.source for side in sides}) > 1
        if is_left and not set.intersection(*(set(side.settled) for side in sides)):
            conflicts.append(tuple(side.id for side in sides))
    past = {finding.id for finding in findings if finding.fate}
    return replace(said.without(past), conflicts=tuple(conflicts))


def with_history(
    page: PageClaims,
    findings: Sequence[Finding],
    said: Arrangement,
    names: Mapping[str, str],
    section: str,
    language: Language,
) -> PageClaims:
    """Below the article, in its last `section`. `names` are those of the superseded sources."""
    if not any(finding.fate or finding.settled for finding in findings):
        return page
    repeated = _repeated(findings, said)
    old = [f for f in findings if f.fate == "superseded" and f.id not in repeated]
    overruled = [finding for finding in findings if finding.fate == "overruled"]
    below = [*_changes(old, findings, said, names, language)]
    if overruled:
        below += [subheading(overruled[0], phrase("Overruled in review", language))]
        below += _listed(overruled)
    is_open = not below or section in dict(page.sections).values()
    return replace(
        page,
        claims=(*page.claims, *below),
        sections=page.sections if is_open else (*page.sections, (len(page.claims), section)),
        history_from=len(page.claims),
        unchanged=tuple(f.claim for f in findings if f.fate == "unchanged" or f.id in repeated),
        past=_texts((*old, *overruled)),
        settled=_texts(finding for finding in findings if finding.settled),
    )


def _repeated(findings: Sequence[Finding], said: Arrangement) -> set[str]:
    """The superseded claims that a current one says in other words."""
    old = {f.id: f.claim.block.text for f in findings if f.fate == "superseded"}
    new = {f.id: f.claim.block.text for f in findings if not f.fate}
    pairs = [(a, b) for a, b in said.repeats.items() if a in old and b in new]
    pairs += [
        (a, b)
        for b, a in said.repeats.items()
        if a in old and b in new and size(old[a]) <= _AS_LONG * size(new[b])
    ]
    leads = {lead.id for figure, lead in lead_ins(findings).items() if figure in old}
    return {a for a, b in pairs if figures_in(old[a]) <= numbers_in(new[b])} - leads


def _changes(
    old: Sequence[Finding],
    findings: Sequence[Finding],
    said: Arrangement,
    names: Mapping[str, str],
    language: Language,
) -> Iterator[Claim]:
    """First each old rule with the one that replaced it, and then the rest."""
    if old:
        yield subheading(old[0], phrase("What changed", language))
    left = {finding.id: finding for finding in old}
    # A table or a listing is not shown twice.
    current = {f.id: f for f in findings if not f.fate and f.claim.is_prose}
    for group in said.conflicts:
        now = [current[claim] for claim in group if claim in current]
        if now and (before := [left.pop(claim) for claim in group if claim in left]):
            yield from _by_source(before, "Before, in {words}", names, language)
            yield label(now[0], phrase("Now", language))
            # It is found and quoted where it stands in the article.
            yield from (replace(c, block=replace(c.block, passages=())) for c in _listed(now))
    yield from _by_source(left.values(), "Also in the superseded {words}", names, language)


def _by_source(
    findings: Collection[Finding], form: str, names: Mapping[str, str], language: Language
) -> Iterator[Claim]:
    for source in dict.fromkeys(finding.claim.source for finding in findings):
        own = [finding for finding in findings if finding.claim.source == source]
        yield label(own[0], phrase(form, language, words=escape(names[source])))
        yield from _listed(own)


def _listed(findings: Iterable[Finding]) -> Iterator[Claim]:
    for finding in findings:
        is_item = finding.claim.is_prose and "\n" not in finding.claim.block.own_words.strip()
        is_item &= not finding.is_lead_in
        yield replace(finding.claim, layout="bullet" if is_item else "apart")


def _texts(findings: Iterable[Finding]) -> tuple[str, ...]:
    places = (place for finding in findings for place in (finding.claim, *finding.claim.context))
    return tuple(passage.text for place in places for passage in place.block.passages)
