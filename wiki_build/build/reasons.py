"""Part of stage 5: which of the writer's reasons for links a page may show."""

from collections.abc import Mapping
from functools import partial

from msgspec.structs import replace

from wiki_build.build.judge_links import face_of
from wiki_build.build.state import Build
from wiki_build.build.targets import LINKS
from wiki_build.judging.cases import Case, reason_case, reason_key
from wiki_build.links.selection import Judged, Judgement


class Reasons:
    """One that is not admitted is left empty, and rules then make one."""

    def __init__(self, build: Build, offered: Mapping[str, Judged]) -> None:
        self._build = build
        self._offered = offered
        self._faces = {page: face_of(build, page) for page in offered}

    def allowed(self, page: str) -> Judged:
        return {
            other: said and self._allowed(said, page, other)
            for other, said in self._offered.get(page, {}).items()
        }

    def submit(self, page: str) -> None:
        """The judge reads only those of the links that were kept."""
        if (judge := self._build.judge) is None:
            return
        kept = self._build.rebuilder.value(LINKS, page)
        for other in (link.to for link in (*kept.links, *kept.waiting)):
            if (said := self._offered[page].get(other)) and self._are_sound(page, other):
                for way in ((said.reason, page, other), (said.reason_back, other, page)):
                    if way[0]:
                        judge.admits(self._key(*way), partial(self._case, *way))

    def _allowed(self, said: Judgement, page: str, other: str) -> Judgement:
        def allowed(reason: str, origin: str, target: str) -> str:
            judge = self._build.judge
            return reason if judge and judge.allows(self._key(reason, origin, target)) else ""

        if not self._are_sound(page, other):
            return replace(said, reason="", reason_back="")
        why, back = allowed(said.reason, page, other), allowed(said.reason_back, other, page)
        return replace(said, reason=why, reason_back=back)

    def _are_sound(self, *pages: str) -> bool:
        """A reason is made from two summaries, and falls with either."""
        return all(self._build.admitted[page].summary for page in pages)

    def _key(self, reason: str, origin: str, target: str) -> str:
        return reason_key(reason, self._faces[target].key, self._faces[origin].key)

    def _case(self, reason: str, origin: str, target: str) -> Case:
        faces = self._faces[target], self._faces[origin]
        shown = tuple(f"{face.title}: {face.summary}" for face in faces)
        sources = tuple(dict.fromkeys((*faces[1].sources, *faces[0].sources)))
        return reason_case(self._key(reason, origin, target), reason, shown, sources, origin)
