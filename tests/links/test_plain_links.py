"""The checks' quick rule for plain links, against markdown-it's own."""

import random
from urllib.parse import unquote

import pytest

from checks.reading import markdown
from checks.reading.markdown import Markdown


@pytest.mark.parametrize("seed", range(3))
def test_the_short_way_to_a_plain_link_finds_what_the_stock_rule_finds(seed, monkeypatch):
    chance = random.Random(seed)
    parts = [*"[]()!`\\<>$*_ \n&|", "[a](b.md)", "[页 L3](../页.md?plain=1#L3-L3)", "](c)", "[[d]]"]
    texts = ["".join(chance.choices(parts, k=12)) for _ in range(1500)]

    def links():
        return [[(unquote(to), *rest) for to, *rest in Markdown(text).links()] for text in texts]

    found = links()
    stock = markdown._make_parser()
    stock.inline.ruler.disable("plain_link")
    monkeypatch.setattr(markdown, "_PARSER", stock)
    assert found == links()
    assert sum(map(len, found)) > 1000
