"""What charts and SmartArt say: a chart's saved numbers, and a diagram's outline."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.datetime import from_excel

from wiki_build.readers import markup
from wiki_build.readers.number_formats import shown
from wiki_build.readers.pptx.text import nested_list, worded
from wiki_build.text.markup import escape


def chart_blocks(chart: Any) -> Iterator[str]:
    """A table with a column for each series, or several if their categories differ."""
    if title := _title(chart.find("{*}chart/{*}title")):
        yield f"**{title}**"
    by_labels: dict[tuple[tuple[int, str], ...], list[tuple[str, dict[int, str]]]] = {}
    for series in chart.iter("{*}ser"):
        labels = _points(series, "cat") or _points(series, "xVal")
        name = " ".join(value.text or "" for value in series.iterfind("{*}tx//{*}v"))
        if values := _points(series, "val") or _points(series, "yVal"):
            by_labels.setdefault(tuple(labels.items()), []).append((name, values))
    across = _title(chart.find(".//{*}catAx/{*}title"))
    units = [_title(title) for title in chart.iterfind(".//{*}valAx/{*}title")]
    unit = f" ({', '.join(units)})" if any(units) else ""
    for key, columns in by_labels.items():
        labels, header = dict(key), [across, *(escape(name) + unit for name, _ in columns)]
        indexes = sorted({index for _, values in columns for index in values})
        rows = [
            [escape(labels.get(at, str(at + 1))), *(escape(v.get(at, "")) for _, v in columns)]
            for at in indexes
        ]
        yield from (text for _, text in markup.tables(header, rows))


def _title(title: Any) -> str:
    return "" if title is None else worded(title)


def _points(series: Any, tag: str) -> dict[int, str]:
    if (source := series.find(f"{{*}}{tag}")) is None:
        return {}
    number_format = source.findtext(".//{*}formatCode")
    innermost, *outer = source.findall(".//{*}lvl") or [source]
    points = _values(innermost, number_format)
    # A group of categories is named at its first one.
    for level in outer:
        groups, group = _values(level, None), ""
        for index in sorted(points):
            group = groups.get(index, group)
            points[index] = f"{group} {points[index]}"
    return points


def _values(source: Any, number_format: str | None) -> dict[int, str]:
    return {
        int(point.get("idx")): _value(point.findtext("{*}v") or "", number_format)
        for point in source.iter("{*}pt")
    }


def _value(text: str, number_format: str | None) -> str:
    if number_format is None:
        return text
    try:
        number = float(text)
        return shown(from_excel(number) if is_date_format(number_format) else number, number_format)
    except (ValueError, OverflowError):
        return text


def diagram_blocks(model: Any) -> Iterator[str]:
    points = {point.get("modelId"): point for point in model.iter("{*}pt")}
    children = defaultdict(list)
    for link in sorted(model.iter("{*}cxn"), key=lambda link: int(link.get("srcOrd", 0))):
        if link.get("type", "parOf") == "parOf":
            children[link.get("srcId")].append(link.get("destId"))
    below = {name for names in children.values() for name in names}
    waiting = [(0, name) for name in reversed(points) if name not in below]
    items = []
    while waiting:
        level, name = waiting.pop()
        if (point := points.pop(name, None)) is None:
            continue
        if words := worded(point):
            items.append((level, "- ", words))
        waiting += [(level + 1, child) for child in reversed(children[name])]
    yield nested_list(items)
