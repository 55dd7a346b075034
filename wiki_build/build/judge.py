"""Asking the judge, and a local model for the claims that it can read."""

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

from wiki_build.build.consulting import Consultation
from wiki_build.errors import WikiError
from wiki_build.judging.cases import Case
from wiki_build.judging.entailment import entailed
from wiki_build.judging.hearing import Brief, Opinion, hearings, rulings_of
from wiki_build.judging.instructions import ENTAILMENT, JUDGE
from wiki_build.judging.verdicts import LOCAL_RULINGS, Verdicts
from wiki_build.ledger.records import Usage
from wiki_build.models.questions import batches
from wiki_build.text.words import is_english

# How much of the local model's work a kill can cost.
_LOCAL_BATCH = 32
_WHAT = "verdicts on the writer's text"
_MEANWHILE = "Meanwhile the source's own words stand in."


class Judge:
    def __init__(self, chat: Consultation, local_model: str) -> None:
        self.chat = chat
        self._local_model = local_model
        self.opinions: list[Opinion] = []
        # The models that have ruled in this build.
        self.heard: dict[str, None] = {}

    @property
    def waiting(self) -> dict[str, str]:
        """By source, why something that was written of it has no verdict."""
        return {source: f"{why} {_MEANWHILE}" for source, why in self.chat.waiting.items()}

    @property
    def verdicts(self) -> Verdicts:
        return Verdicts(self.chat.replies)

    def hear(self, cases: Sequence[Case], in_scope: Collection[str], brief: Brief) -> None:
        due = [case for case in cases if any(source in in_scope for source in case.sources)]
        local = {case.key: case for case in due if self._is_for_local_model(case)}
        if local and self.chat.approach == "ask":
            self._ask_local_model(list(local.values()))
            self.chat.announce()

        def missing() -> list[Case]:
            verdicts = self.verdicts
            return [c for c in due if c.key not in local and not verdicts.on(c.key).is_current]

        self.chat.settle(
            JUDGE, _WHAT, missing, partial(hearings, brief=brief, on_opinion=self._note)
        )

    def _note(self, opinion: Opinion) -> None:
        self.opinions.append(opinion)
        self.heard[self.chat.gateway.settings.label] = None

    def _is_for_local_model(self, case: Case) -> bool:
        if not self._local_model or case.kind != "claim":
            return False
        return is_english(case.text) and is_english(" ".join(case.evidence))

    def _ask_local_model(self, cases: list[Case]) -> None:
        progress = self.chat.desk.progress
        progress.stage("Judging claims", len(cases))
        for batch in batches(cases, lambda _: 1, _LOCAL_BATCH):
            try:
                said = entailed(self._local_model, [("\n".join(c.evidence), c.text) for c in batch])
            except WikiError as error:
                for case in cases[cases.index(batch[0]) :]:
                    self.chat.waiting.setdefault(case.sources[0], f"waiting for {_WHAT}. {error}")
                return
            reasons = ("" if ok else "the source does not entail it" for ok in said)
            records = [
                LOCAL_RULINGS.record(
                    self.chat.recipes[ENTAILMENT], case.drawn_from, rulings_of({case.key: reason})
                )
                for case, reason in zip(batch, reasons, strict=True)
            ]
            self.chat.keep(records, Usage())
            self.heard[Path(self._local_model).name] = None
            progress.advance(len(batch))
