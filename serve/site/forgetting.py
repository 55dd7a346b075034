"""Taking a forgotten source out of the sites that were exported."""

from collections.abc import Mapping
from functools import partial

from wiki_build.learning.exports.refreshing import SiteSettings, rewrite
from wiki_build.pipeline.known_bundles import is_inside
from wiki_build.pipeline.report import Report
from wiki_build.project import Project
from wiki_build.store.records import Problem


def rewrite_sites(
    project: Project, sites: Mapping[str, SiteSettings | None], report: Report
) -> None:
    """Those inside the project, each as it was exported. The report names the others."""
    for path, settings in sites.items():
        if settings and is_inside(project, path):
            from serve.site.making import site_export

            rewrite(project, path, partial(site_export, project, settings), report)
        else:
            why = "lies outside the project" if settings else "seems to be of another wiki"
            fix = "If it holds the forgotten text, export it again or delete it."
            report.warnings.append(
                Problem(path, f"is a site that {why}, and was not rewritten. {fix}")
            )
