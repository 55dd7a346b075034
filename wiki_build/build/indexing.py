"""Part of publishing: bringing the search table in line with the pages."""

from wiki_build.build.embed import stored_vector
from wiki_build.build.state import Build
from wiki_build.build.targets import WORDING
from wiki_build.embeddings.vectors import in_context
from wiki_build.search.table import Row, rewrite_table, update_table


def search_rows(build: Build, page: str) -> list[Row]:
    wording = build.rebuilder.value(WORDING, page)
    context, embedded = stored_vector(build, wording.context), set(wording.embedded)
    names = " ".join((wording.title, *(a for a in wording.aliases if a not in wording.title)))
    rows = []
    for position, (_, text) in enumerate(wording.passages):
        vector = stored_vector(build, text) if text in embedded else None
        vector = None if vector is None else in_context(vector, context)
        rows.append(Row(page, position, f"{names}\n{text}", vector))
    return rows


def sync_search_table(build: Build) -> int:
    """Returns the version to publish."""
    published, folder = build.survey.published, build.project.search_folder
    # Files that the last generation did not leave mean a crash or damage.
    is_sound = published.search_version and published.search_files == build.survey.search_files
    changed = [page for page in build.pages if build.rebuilder.changed(WORDING, page)]
    is_forced = build.request.force and not build.request.targets
    if not is_sound or is_forced or published.model != build.model or changed == list(build.pages):
        return rewrite_table(folder, [r for page in build.pages for r in search_rows(build, page)])
    dropped = {page for page in build.pages_before if page in changed or page not in build.pages}
    if not (changed or dropped):
        return published.search_version
    return update_table(folder, dropped, [r for page in changed for r in search_rows(build, page)])
