"""Part of stage 5: which of the writer's reasons for links a page may show."""

from collections.abc import Mapping
from functools import partial

from msgspec.structs import replace

from wiki_build.build.judge_links import face_of
from wiki_build.build.state import Build
from wiki_build.documents.passages import plain_text
from wiki_build.judging.cases import Case, reason_key
from wiki_build.links.selection import Judged, Judgement


class Reasons:
    """One that is not admitted is left empty, and rules then make one."""

    def __init__(self, build: Build, offered: Mapping[str, Judged]) -> None:
        self._build = build
        self._offered = offered
        self._faces = {page: face_of(build, page) for page in offered}

    def admitted(self, page: str) -> Judged:
        """All are judged, also those of links that are not kept: a mere move can change which."""
        return {
            other: said and self._admitted(said, page, other)
            for other, said in sorted(self._offered.get(page, {}).items())
        }

    def _admitted(self, said: Judgement, page: str, other: str) -> Judgement:
        judge = self._build.judge
        # A reason is made from two summaries, and falls with either.
        is_sound = all(self._build.admitted[each].summary for each in (page, other))

        def admitted(reason: str, origin: str, target: str) -> str:
            if not (judge and is_sound and reason):
                return ""
            case = partial(self._case, reason, origin, target)
            return reason if judge.admits(self._key(reason, origin, target), case) else ""

        why, back = admitted(said.reason, page, other), admitted(said.reason_back, other, page)
        return replace(said, reason=why, reason_back=back)

    def _key(self, reason: str, origin: str, target: str) -> str:
        return reason_key(reason, self._faces[target].key, self._faces[origin].key)

    def _case(self, reason: str, origin: str, target: str) -> Case:
        """The pages are given by their titles and summaries, which are judged in their turn."""
        faces = self._faces[target], self._faces[origin]
        shown = tuple(f"{face.title}: {face.summary}" for face in faces)
        sources = tuple(dict.fromkeys((*faces[1].sources, *faces[0].sources)))
        key = self._key(reason, origin, target)
        return Case(key, "link reason", plain_text(reason), shown, sources, origin)
