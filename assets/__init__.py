"""Dagster schedules, records and shows a build. What is stale is decided in `wiki_build`."""

import os

os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")

# Tells the code locations which project they serve.
PROJECT_VARIABLE = "WIKI_PROJECT"
