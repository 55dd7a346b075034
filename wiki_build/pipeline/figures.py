"""The figures beside the copies.

A figure is named by its hash, so its name proves it to be the build's own, as a seal does a page.
"""

import posixpath
import shutil
from collections import defaultdict
from contextlib import suppress

from wiki_build.ingest.converters.cache import kept_conversion, load_source
from wiki_build.ingest.converters.interface import UnreadableError
from wiki_build.ingest.paths import copy_path, original_path
from wiki_build.ingest.scan import read_source
from wiki_build.pipeline.changes import is_spared_copy
from wiki_build.pipeline.draft import Draft
from wiki_build.project import WIKI_FOLDER
from wiki_build.store.records import Problem


def write_figures(draft: Draft) -> None:
    build = draft.build
    missing = defaultdict(list)
    for path in draft.figures.keys() - build.survey.figures.keys():
        missing[draft.figures[path]].append(path)
    for source, paths in missing.items():
        pictures = _pictures(draft, source)
        for path in paths:
            if picture := pictures.get(name := posixpath.basename(path)):
                build.wiki.write(path, picture)
                build.survey.figures[path] = name.partition(".")[0]


def remove_figures(draft: Draft) -> list[Problem]:
    """Returns warnings."""
    build = draft.build
    warnings = []
    for path in unused_figures(draft):
        if is_edited_figure(draft, path):
            (aside := build.project.edited_copies / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(build.project.wiki / path, aside)
            place = build.project.relative(aside)
            reason = f"was edited, and is no longer shown. It is kept in {place}."
            warnings.append(Problem(f"{WIKI_FOLDER}/{path}", reason))
        build.wiki.remove(path)
        del build.survey.figures[path]
    return warnings


def unused_figures(draft: Draft) -> list[str]:
    return [
        path
        for path in sorted(draft.build.survey.figures.keys() - draft.figures.keys())
        if not is_spared_copy(draft, copy_path(original_path(f"{WIKI_FOLDER}/{path}")))
    ]


def is_edited_figure(draft: Draft, path: str) -> bool:
    return draft.build.survey.figures[path] != posixpath.basename(path).partition(".")[0]


def _pictures(draft: Draft, source: str) -> dict[str, bytes]:
    """Empty if the conversion is no longer kept, and the file has since become unreadable."""
    project, record = draft.build.project, draft.sources.records[source]
    with suppress(OSError, UnreadableError):
        kept = kept_conversion(project, record.path, record.digest)
        loaded = kept or load_source(project, record.path, read_source(project, record.path))
        return loaded.figures
    return {}
