"""Dagster schedules, records and shows a build. What is stale is decided in `wiki_build`."""

import os

from wiki_build.project import Project

os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")

# Tells the code locations which project they serve.
PROJECT_VARIABLE = "WIKI_PROJECT"


def current_project() -> Project:
    return Project.open(os.environ.get(PROJECT_VARIABLE, "."))
