"""How much text each element holds, and of what kind."""

from dataclasses import dataclass

from wiki_build.readers.html.tree import Element
from wiki_build.text.language import size

# Sizes of text outside links.
A_LABEL = 40
A_PARAGRAPH = 300
AN_ARTICLE = 600
_CONTROLS = ("button", "form", "textarea")


@dataclass(slots=True)
class Weight:
    # Sizes of the text outside links and in them.
    prose: int = 0
    linked: int = 0
    links: int = 0
    # Links to a place on the same page.
    jumps: int = 0
    controls: int = 0

    @property
    def is_mostly_links(self) -> bool:
        return self.links > 0 and self.linked >= self.prose


def weigh(root: Element) -> dict[Element, Weight]:
    weights: dict[Element, Weight] = {}
    for element in reversed(list(root.iter())):
        weight = Weight(_size(element.text), controls=element.tag in _CONTROLS)
        for child in element:
            inner = weights[child]
            weight.prose += inner.prose + _size(child.tail)
            weight.linked += inner.linked
            weight.links += inner.links
            weight.jumps += inner.jumps
            weight.controls += inner.controls
        if element.tag == "a" and (address := element.get("href")):
            weight = Weight(0, weight.prose + weight.linked, 1, address.startswith("#"))
        elif element.tag == "a" and element.get("href") is not None and weight.prose:
            weight.controls += not (element.get("id") or element.get("name"))
        weights[element] = weight
    return weights


def _size(text: str | None) -> int:
    return size(" ".join(text.split())) if text else 0
