"""The ten checks, on the wiki as it is on disk. Nothing is written, and no model is asked."""

from msgspec import Struct
from msgspec.structs import replace

from checks.on_disk import OnDisk
from checks.rules.fields import field_facts
from checks.rules.index import index_facts, index_files
from checks.rules.links import link_facts
from checks.rules.log import log_facts
from checks.rules.loss import loss_on_disk
from checks.rules.names import name_facts
from checks.rules.provenance import provenance_facts
from checks.rules.sections import section_facts
from checks.rules.stamps import stamps_on_disk
from checks.rules.support import support_facts
from checks.verdicts import verdicts
from wiki_build.errors import WikiError
from wiki_build.ledger.records import CheckResult
from wiki_build.ledger.store import open_ledger
from wiki_build.project import Project
from wiki_build.publishing.disk import INDEX, LOG


class CheckReport(Struct):
    ok: bool
    checks: list[CheckResult]
    # The judge of the last build; empty if only rules ran.
    judged_by: str = ""
    # Without a ledger, seals and the log stand in for it.
    has_ledger: bool = True


def check_wiki(project: Project) -> CheckReport:
    if not project.wiki.is_dir():
        raise _no_wiki(project)
    with open_ledger(project.ledger_file, snapshot=True) as ledger:
        disk = OnDisk(project, ledger)
        if not (disk.has_ledger or disk.page_paths or INDEX in disk.wiki_files):
            raise _no_wiki(project)
        pages = [*disk.pages, *disk.moved_pages]
        recorded = list(ledger.log.all().values()) if disk.has_ledger else None
        facts = {
            1: support_facts(disk),
            2: field_facts(pages, project.settings.page_types),
            3: section_facts(disk),
            4: provenance_facts(disk),
            5: name_facts(pages, [page.path for page in pages]),
            6: link_facts(disk, index_files(disk)),
            7: stamps_on_disk(disk),
            8: index_facts(disk),
            9: log_facts(disk.wiki_text(LOG), recorded),
            10: loss_on_disk(disk),
        }
        results = verdicts(facts, project.settings)
    generation = disk.survey.published
    reasons = {check.number: check.judge for check in generation.checks}
    checks = [replace(check, judge=reasons.get(check.number, "")) for check in results]
    return CheckReport(
        all(check.passed for check in checks), checks, generation.judged_by, disk.has_ledger
    )


def _no_wiki(project: Project) -> WikiError:
    return WikiError(f"There is no wiki in {project.root} to check. Run `wiki build` first.")
