"""What explorers find: statements, each with the passages that it rests on."""

from dataclasses import dataclass

from wiki_build.answering.quotes import Quote


@dataclass(frozen=True)
class Statement:
    text: str
    quotes: tuple[Quote, ...]
    # Whether a model worked it out from them.
    is_inferred: bool = False


@dataclass(frozen=True)
class Finding:
    statements: tuple[Statement, ...] = ()
    # Each says what its passages contradict each other on.
    disputes: tuple[Statement, ...] = ()
    # Parts of the question that it leaves open.
    missing: tuple[str, ...] = ()
    # Or else its statements are only the closest passages.
    is_sure: bool = True

    @property
    def quotes(self) -> list[Quote]:
        parts = (*self.statements, *self.disputes)
        return list(dict.fromkeys(quote for part in parts for quote in part.quotes))
