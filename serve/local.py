"""A wiki on this machine."""

from pathlib import Path

from wiki_build.answering.ask import Answer, ask
from wiki_build.answering.explain import Explanation, explain
from wiki_build.answering.published import open_published
from wiki_build.answering.search import Hit, search
from wiki_build.project import Project


class Wiki:
    """Each call reads the newest published generation, and that one alone."""

    def __init__(self, root: Path | str = ".") -> None:
        self._project = Project.open(root)

    def ask(self, question: str) -> Answer:
        with open_published(self._project) as published:
            return ask(published, question)

    def search(self, query: str, limit: int = 10) -> list[Hit]:
        with open_published(self._project) as published:
            return search(published, query, limit)

    def explain(self, name: str) -> Explanation:
        with open_published(self._project) as published:
            return explain(published, name)
