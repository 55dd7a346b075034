"""One explorer's route, and the rules that hold for it whichever policy steers."""

from dataclasses import dataclass, field

from wiki_build.answering.results import Action, Step
from wiki_build.documents.passages import plain_text
from wiki_build.walking.findings import Finding
from wiki_build.walking.walk import Walk


@dataclass
class Explorer:
    walk: Walk
    number: int
    question: str
    # The pages that it has been on, in order, and the one where it is.
    route: list[str] = field(default_factory=list)
    at: str = ""
    finding: Finding | None = None

    @property
    def pages_left(self) -> int:
        return self.walk.pages_left(self.number)

    def go(self, page: str, origin: str, reason: str) -> bool:
        """Along a link from `origin`, if one is given. False if no more may be read.

        A page that anyone has read is not read again: the explorer joins it there, at no cost.
        """
        walk = self.walk
        if not walk.take(page, self.number):
            if page not in walk.read:
                return False
            reader = walk.read[page]
            self.return_to(page, walk.say("explorer {number} has read it", number=reader))
            return True
        if origin:
            self.return_to(origin, walk.say("a link from here fits better"))
            reason = reason or plain_text(walk.scorer.link(origin, page).reason)
        walk.note(Step("navigate" if origin else "search", page, reason, "", origin, self.number))
        self.route.append(page)
        self.at = page
        return True

    def return_to(self, page: str, reason: str) -> None:
        if page != self.at:
            self.note("back", reason, page)
        self.route += [page] * (page not in self.route)
        self.at = page

    def note(self, action: Action, reason: str, page: str = "") -> None:
        self.walk.note(Step(action, page, reason, explorer=self.number))
