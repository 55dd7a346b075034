"""The table of formats, and a package that adds to it, written as the manual shows."""

import json
import re
import subprocess
import sys
from importlib.metadata import version

from tests.conftest import REPOSITORY
from tests.installing import pip
from wiki_build.ingest.formats import CONVERTERS, FORMATS, library_versions


def test_the_table_names_real_libraries_and_no_extension_twice():
    for name, converter in CONVERTERS.items():
        assert {FORMATS[extension] for extension in converter.extensions.split()} == {name}
        for library in converter.libraries.split():
            assert f"{library}=={version(library)}" in library_versions(name).split()


def test_a_package_adds_a_format_and_its_next_version_converts_again(folder, tmp_path, monkeypatch):
    manual = (REPOSITORY / "docs/sources.md").read_text("utf-8")
    files = dict(
        re.findall(r"```\w+\n# (recipe_cards\.py|pyproject\.toml)\n(.*?)```", manual, re.S)
    )
    files["pyproject.toml"] += '[build-system]\nrequires = []\nbuild-backend = "hatchling.build"\n'
    folder.write({"tea.card": "Green tea\nWarm the pot.\nSteep for two minutes.\n"})

    def build_with(number, bullet):
        package, site = tmp_path / f"package-{number}", tmp_path / f"site-{number}"
        package.mkdir()
        for name, text in files.items():
            text = text.replace('"1.0"', f'"{number}"').replace('"1. ', f'"{bullet} ')
            (package / name).write_text(text, "utf-8")
        pip("install", "--target", site, package)
        # Only the stages that read run, in a process that finds the package as it starts.
        program = f"import sys; sys.path.append({str(site)!r})\n{READ}"
        done = subprocess.run([sys.executable, "-c", program, folder.root], capture_output=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    text, inputs = build_with("1.0", "1.")
    assert text == "# Green tea\n\n1. Warm the pot.\n1. Steep for two minutes.\n"
    next_text, next_inputs = build_with("1.1", "-")
    assert next_text == text.replace("1.", "-") and next_inputs != inputs


READ = """
import json, pathlib
from wiki_build.pipeline.survey import Request, inputs_fingerprint, take_survey
from wiki_build.store.ledger import open_ledger
from wiki_build.project import Project
from wiki_build.ingest.converters.cache import text_on_disk

project = Project.open(pathlib.Path(sys.argv[1]))
with open_ledger(project.ledger_file) as ledger:
    survey = take_survey(project, ledger, Request())
(path,) = survey.scan.documents
print(json.dumps([text_on_disk(project, path), inputs_fingerprint(project, survey)]))
"""
