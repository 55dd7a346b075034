"""What the published files look like."""

import re

import pytest
import yaml

from benchmarks.audit import broken_links, lost_lines, misled_links
from tests.notes import KILN, TEA, THREE, filler, long_document


def test_a_whole_page(folder):
    source = (
        "---\ntags: [clay]\naliases: [Oven]\n---\n# Kiln\n\nThe kiln stands in the yard\nand burns gas.\n\n"
        "## Firing\n\n| cone | heat |\n|---|---|\n| 6 | 1220 |\n\n```sh\nfire  --slow\n```\n\n![Plan](<a plan.png>)\n"
    )
    folder.write(
        {"studio/kiln.md": source, "studio/a plan.png": b"", "rota.md": "# Rota\n\nSee [[kiln]]."}
    )
    assert folder.build().sources.skipped == []
    assert folder.text("concepts/kiln.md").partition("\n<!-- wiki-build")[0] == (
        """\
---
title: Kiln
type: concept
tags:
- clay
sources:
- raw/studio/kiln.md
created: 2030-01-01
updated: 2030-01-01
aliases:
- Oven
summary: The kiln stands in the yard and burns gas.
category: Studio
linked_pages: []
confidence: 1.0
---

# Kiln

## Overview

The kiln stands in the yard
and burns gas. ([L7–8](../../raw/studio/kiln.md#L7-L8))

## Details

### Firing

| cone | heat |
|---|---|
| 6 | 1220 |

([L12–14](../../raw/studio/kiln.md#L12-L14))

```sh
fire  --slow
```

([L16–18](../../raw/studio/kiln.md#L16-L18))

![Plan](../../raw/studio/a%20plan.png) ([L20](../../raw/studio/kiln.md#L20-L20))

## Related

Linked from:

- [Rota](rota.md) — “Rota: See kiln.”

## Sources

- [raw/studio/kiln.md](../../raw/studio/kiln.md) — ingested 2030-01-01
"""
    )
    row = "## Studio\n\n- [Kiln](concepts/kiln.md) — The kiln stands in the yard and burns gas. (also: Oven)"
    assert row in folder.text("index.md")


def test_the_sample_is_whole_and_sound(sample):
    assert broken_links(sample.root) == []
    (lines, lost), (links, misled) = lost_lines(sample.root), misled_links(sample.root)
    assert (lost, misled) == ([], [])
    assert lines > 200
    assert links > 15
    assert sample.json("status")["warnings"] == []


def test_the_audit_can_fail(folder):
    folder.write(
        {"kiln.md": KILN, "tea.md": TEA, "rota.md": "# Rota\n\nSee [it](kiln.md)."}
    ).build()
    page = folder.file("concepts/rota.md")
    page.write_text(
        page.read_text("utf-8").replace("See [it](kiln.md)", "[it](absent.md)"), "utf-8"
    )
    assert broken_links(folder.root) == ["wiki/concepts/rota.md: absent.md"]
    assert len(lost_lines(folder.root)[1]) == len(misled_links(folder.root)[1]) == 1


def test_headings_follow_the_pages_language(folder):
    folder.write(
        {"茶.md": "绿茶应当密封后放入冰箱冷藏。", "frost.md": "Seedlings die in frost."}
    ).build()
    assert re.findall("(?m)^## (.*)", folder.text("concepts/茶.md")) == ["概述", "相关页面", "来源"]
    assert re.findall("(?m)^## (.*)", folder.text("concepts/frost.md")) == [
        "Overview",
        "Related",
        "Sources",
    ]
    folder.configure('language = "zh"')
    folder.build()
    assert "## 概述" in folder.text("concepts/frost.md")


def test_definitions_travel_with_their_uses(folder):
    text = long_document("Mill", "Wheel", "Stones", "Sieve")
    text = text.replace("Record 2 on the wheel", "By [the maker][m][^age], record 2")
    folder.write(
        {"mill.md": f"{text}\n[m]: https://example.org/m 'Maker'\n\n[^age]: Built in 1820.\n"}
    ).build()
    page = folder.text("concepts/mill-wheel.md")
    assert 'By [the maker](https://example.org/m "Maker")[^age]' in page
    assert "\n[^age]: Built in 1820. ([L" in page
    assert folder.everything().count("Built in 1820") == 1


def test_titles_and_summaries_stay_text(folder):
    titles = ["no", "1.10", "null", "a: b #c", "[x](y) *z*", "--- x", "x" * 100]
    summary = 'Firing: "low" or #6 \\1, said the <b>potter</b> [today].'
    for number, title in enumerate(titles):
        fields = yaml.safe_dump({"title": title, "description": summary})
        folder.write({f"{number}.md": f"---\n{fields}---\nText {number}."})
    folder.build()
    found = [yaml.safe_load(folder.text(path).split("\n---\n")[0]) for path in folder.cards()]
    assert sorted(fields["title"] for fields in found) == sorted(titles)
    assert {fields["summary"] for fields in found} == {summary}
    assert "<b>" not in folder.text("index.md").replace("\\<", "")
    assert broken_links(folder.root) == []


def test_sources_with_like_names_stay_apart(folder):
    names = [
        "north/log.md",
        "south/log.md",
        "site plan.md",
        "site-plan.md",
        "Site_Plan.MD",
        "Site-Plan.markdown",
        "🍵.md",
        "a (b) #1%.md",
    ]
    folder.write({name: f"Depth {number} m" for number, name in enumerate(names)}).build()
    pages = {card["sources"][0]: path for path, card in folder.cards().items()}
    assert len({path.casefold() for path in pages.values()}) == len(names)
    for number, name in enumerate(names):
        assert re.findall(r"Depth (\d) m \(", folder.text(pages[f"raw/{name}"])) == [str(number)]
    assert broken_links(folder.root) == []
    folder.delete("north/log.md")
    assert folder.build().pages.removed == [pages["raw/north/log.md"]]
    assert "Depth 1 m" in folder.text(pages["raw/south/log.md"])


def test_the_end_of_a_large_file_is_cited(folder):
    text = f"# Manual\n\n{filler('pump', 50)}\n\n" + "The same line again and again. " * 13_000
    folder.write({"manual.md": f"{text}\n\nThe spare key is in drawer 19.\n"}).build()
    (citation, *_) = folder.reader().ask("Where is the spare key?").citations
    assert ("drawer 19" in citation.quote, citation.lines) == (True, (105, 105))
    assert max(len(folder.text(path)) for path in folder.cards()) < 20_000


@pytest.mark.parametrize(
    ("flavor", "citation", "link"),
    [
        ("github", "([L3](../../raw/rota.md?plain=1#L3-L3))", "[it](kiln.md#slow-cooling)"),
        ("obsidian", "([[raw/rota#Rota|L3]])", "[[wiki/concepts/kiln#Slow cooling|it]]"),
    ],
)
def test_flavors(folder, flavor, citation, link):
    folder.configure(f'flavor = "{flavor}"')
    folder.write(
        {
            "kiln.md": f"{KILN}\n## Slow cooling\n\nWait.",
            "rota.md": "# Rota\n\nSee [it](kiln.md#slow-cooling).",
        }
    )
    folder.build()
    assert f"See {link}. {citation}" in folder.text("concepts/rota.md")


def test_page_types(folder):
    folder.configure('[types.recipe]\nfolder = "recipes"\nsections = ["Dish", "Steps"]')
    folder.write(
        {
            "a.md": "---\ntype: recipe\n---\n# Soup\n\nHot.\n\n## Boil\n\nWait.",
            "b.md": "# Gas vs coal\n\nGas.",
        }
    )
    folder.build()
    assert sorted(folder.cards()) == ["comparisons/gas-vs-coal.md", "recipes/soup.md"]
    assert re.findall("(?m)^## (.*)", folder.text("recipes/soup.md")) == [
        "Dish",
        "Steps",
        "Related",
        "Sources",
    ]
    assert "| recipe | recipes/ | Dish, Steps, Related, Sources |" in folder.text("SCHEMA.md")


def test_a_large_index_splits_and_joins_again(folder):
    folder.configure("[index]\nsplit_above = 2")
    folder.write({f"{name[:-3]}/{name}": text for name, text in THREE.items()}).build()
    assert "- [Tea](index/tea.md) — Pages: 1" in folder.text("index.md")
    assert "- [Green tea](../concepts/green-tea.md) — " in folder.text("index/tea.md")
    assert broken_links(folder.root) == []
    folder.configure("")
    folder.build()
    assert not folder.file("index").exists()
