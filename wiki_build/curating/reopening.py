"""Recording that the writer is to be asked again about the blocks that it left out."""

from collections.abc import Sequence

from wiki_build.answering.coverage import coverage
from wiki_build.build.survey import Request
from wiki_build.curating.pages import deciding
from wiki_build.errors import UsageError
from wiki_build.project import SETTINGS_FILE, Project


def reopen(project: Project, names: Sequence[str]) -> Request:
    """Returns the request that asks. It has no targets if there is nothing to ask about."""
    if project.settings.mode != "distill":
        raise UsageError(
            f'`--ask` needs `mode = "distill"` in {SETTINGS_FILE}. In verbatim mode the writer '
            "leaves nothing out, so there is nothing to ask it. Run `wiki coverage` without it."
        )
    with deciding(project) as (published, decisions):
        ids = published.source_ids
        blocks = {
            (source.path, omission.block)
            for source in coverage(published, names).sources
            for omission in source.omissions
            if omission.block
        }
        for key in (f"{ids[path]}:{block}" for path, block in blocks):
            decisions.reopened[key] = str(int(decisions.reopened.get(key, "0")) + 1)
    return Request(tuple(sorted({path for path, _ in blocks})), leave_changes=True)
