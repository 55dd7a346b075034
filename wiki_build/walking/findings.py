"""What explorers find: statements, each with the passages that it rests on."""

from dataclasses import dataclass

from wiki_build.answering.quotes import Quote


@dataclass(frozen=True)
class Statement:
    text: str
    quotes: tuple[Quote, ...]


@dataclass(frozen=True)
class Dispute:
    about: str
    quotes: tuple[Quote, ...]


@dataclass(frozen=True)
class Finding:
    statements: tuple[Statement, ...] = ()
    disputes: tuple[Dispute, ...] = ()
    # Parts of the question that it leaves open.
    missing: tuple[str, ...] = ()

    @property
    def quotes(self) -> list[Quote]:
        parts: tuple[Statement | Dispute, ...] = (*self.statements, *self.disputes)
        return list(dict.fromkeys(quote for part in parts for quote in part.quotes))


def quoting(quotes: list[Quote]) -> Finding:
    """A finding in the passages' own words."""
    return Finding(tuple(Statement(_shown(quote), (quote,)) for quote in quotes))


def _shown(quote: Quote) -> str:
    text = quote.passage.text
    if not quote.passage.is_code:
        return text
    fence = "```"
    while fence in text:
        fence += "`"
    return f"{fence}\n{text}\n{fence}\n"
