"""The ten checks as the gate of a build."""

from collections.abc import Collection, Iterator

from checks.facts import Fact
from checks.rules.fields import field_facts
from checks.rules.index import index_facts
from checks.rules.links import link_facts
from checks.rules.log import log_facts
from checks.rules.loss import loss_in_build
from checks.rules.names import name_facts
from checks.rules.provenance import provenance_facts
from checks.rules.sections import section_facts
from checks.rules.stamps import stamps_staged, stamps_written
from checks.rules.support import support_facts
from checks.staged import Staged, Written
from checks.verdicts import verdicts
from wiki_build.build.draft import Draft
from wiki_build.ledger.records import CheckResult
from wiki_build.publishing.disk import LOG

# A page that has been read takes a hundred times its size.
_AT_ONCE = 500


class Rules:
    def inspect(self, draft: Draft, pages: Collection[str]) -> list[CheckResult]:
        staged = Staged(draft, pages)
        of_the_whole = {
            7: stamps_staged(draft),
            8: index_facts(staged),
            9: _log_facts(staged),
            10: loss_in_build(staged),
        }
        paths = sorted(staged.page_paths)
        parts = [paths[start : start + _AT_ONCE] for start in range(0, len(paths), _AT_ONCE)]
        tables = (_page_facts(staged.reading(part)) for part in parts[1:])
        first = _page_facts(staged.reading(parts[0] if parts else ())) | of_the_whole
        return verdicts(first, draft.build.settings, tables)

    def confirm(self, draft: Draft) -> list[CheckResult]:
        written = Written(draft)
        # The index is left as it is while it lists pages whose sources wait for the writer.
        is_index_spared = draft.sources.unstarted and draft.sources.spared_pages
        facts = {
            7: stamps_written(draft),
            8: iter(()) if is_index_spared else index_facts(written),
            9: _log_facts(written),
        }
        return verdicts(facts, draft.build.settings)


def _page_facts(staged: Staged) -> dict[int, Iterator[Fact]]:
    draft = staged.draft
    return {
        1: support_facts(staged),
        2: field_facts(staged.pages, draft.build.settings.page_types),
        3: section_facts(staged),
        4: provenance_facts(staged),
        5: name_facts(staged.pages, draft.files),
        6: link_facts(staged, ()),
    }


def _log_facts(staged: Staged) -> Iterator[Fact]:
    draft = staged.draft
    earlier = draft.build.ledger.log.all()
    entries = list({**earlier, **draft.log_entries}.values())
    return log_facts(staged.wiki_text(LOG), entries, len(entries) - len(earlier))
