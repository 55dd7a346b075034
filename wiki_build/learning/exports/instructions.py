"""What an agent is told: the skill, and the section of AGENTS.md. No page's words are in them."""

import re
import shlex
import unicodedata
from pathlib import Path
from string import Template

from wiki_build.hashing import digest_text
from wiki_build.learning.exports.section import marked

_TEMPLATES = Path(__file__).parent / "templates"
_DEFAULT_NAME = "project-wiki"
_RESERVED = re.compile("claude|anthropic")
_LONGEST_STEM = 48


def skill_name(name: str) -> str:
    """Within what every validator accepts. Where letters are lost, a hash keeps names apart."""
    if not name.strip():
        return _DEFAULT_NAME
    letters = unicodedata.normalize("NFKD", name).lower()
    words = re.findall("[a-z0-9]+", _RESERVED.sub(" ", letters))
    stem = "-".join(word for word in words if word != "wiki")[:_LONGEST_STEM].strip("-")
    kept = len(stem.replace("-", "")) + len("wiki") * words.count("wiki")
    is_whole = stem and kept == sum(map(str.isalnum, letters))
    return "-".join(filter(None, (stem, "wiki", "" if is_whole else digest_text(name)[:6])))


def skill(name: str, project: str) -> str:
    return _filled("skill.md", name, project)


def section(name: str, project: str) -> str:
    return marked(name, _filled("agents.md", name, project))


def _filled(template: str, name: str, project: str) -> str:
    command = shlex.join(["wiki", "-C", project] if project else ["wiki"])
    return Template((_TEMPLATES / template).read_text("utf-8")).substitute(name=name, wiki=command)
