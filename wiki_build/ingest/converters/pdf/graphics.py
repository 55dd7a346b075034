"""What a page draws: bullets, tick boxes and figures."""

import io
from itertools import pairwise
from typing import Any

import pypdfium2.raw as pdfium

from wiki_build.ingest.converters.interface import Findings
from wiki_build.ingest.converters.pdf.lines import Word, lines_of, replace, within
from wiki_build.ingest.converters.pdf.text import Edges, Frame, add_word, touch
from wiki_build.text.language import size

# In points.
_SMALLEST_FIGURE = 50
_LARGEST_BOX = 16
_FEWEST_SHAPES = 6


def area(edges: Edges) -> float:
    return (edges[2] - edges[0]) * (edges[3] - edges[1])


def _shorter_side(edges: Edges) -> float:
    return min(edges[2] - edges[0], edges[3] - edges[1])


class Graphics:
    def __init__(self, page: Any, objects: dict[Any, Edges], frame: Frame) -> None:
        self._page, self._frame, self._sheet = page, frame, page.get_bbox()
        self.images: list[Edges] = []
        self.paths: list[Edges] = []
        self.tables: list[Edges] = []
        self._curved: set[Edges] = set()
        for drawn, edges in objects.items():
            if _shorter_side(edges) < 0 or not touch(edges, self._sheet):  # Cropped away.
                continue
            if drawn.type == pdfium.FPDF_PAGEOBJ_IMAGE:
                self.images.append(edges)
            elif drawn.type == pdfium.FPDF_PAGEOBJ_PATH:
                self.paths.append(edges)
                if pdfium.FPDFPath_CountSegments(drawn) > 5:
                    self._curved.add(edges)

    @property
    def may_have_table(self) -> bool:
        """Looking for one takes long, and most pages have at most a rule or a frame."""
        tall = [path for path in self.paths if path[3] - path[1] > 8]
        return len(tall) > 2 or bool(self._curved) or (bool(tall) and len(self.paths) > 3)

    def add_marks(self, words: list[Word]) -> None:
        """Bullets and tick boxes. Whether a box is ticked is seen in its picture."""
        small = [p for p in self.paths if 2 < p[2] - p[0] < _LARGEST_BOX]
        small = [p for p in small if 0.9 < (p[3] - p[1]) / (p[2] - p[0]) < 1.1]
        boxes: dict[Edges, str] = {}
        # A chart's points are no marks.
        for edges in sorted(small, key=area, reverse=True) if len(small) < 300 else ():
            left, top, right, bottom = self._frame.box(edges)
            row = [w for w in words if top - 1 < w.y - w.size / 3 < bottom + 1]
            is_used = any(w.left < right - 1 and w.right > left + 1 for w in row)
            if not row or is_used or any(touch(edges, other) for other in boxes):
                continue
            if right - left > 0.6 * row[0].size:
                rim = (right - left) / 4
                inside = edges[0] + rim, edges[1] + rim, edges[2] - rim, edges[3] - rim
                darkest, lightest = self._picture(inside).convert("L").getextrema()
                boxes[edges] = "☒" if lightest - darkest > 80 else "☐" * (lightest > 200)
            elif any(0 < w.left - right < 2 * w.size for w in row):
                boxes[edges] = "•" * all(not 0 < left - w.right < w.size for w in row)
        for edges, mark in boxes.items():
            _, top, right, bottom = box = self._frame.box(edges)
            # With no empty box on the page, one that is round or has no label is an icon.
            is_box = edges not in self._curved and any(
                top < w.y - w.size / 3 < bottom and 0 < w.left - right < 2 * w.size for w in words
            )
            if mark and (mark != "☒" or is_box or "☐" in boxes.values()):
                add_word(words, mark, box)

    def add_rules(self, words: list[Word]) -> None:
        """Those that strike words out, and those that TeX draws as underscores."""
        rules = [self._frame.box(p) for p in self.paths if p[3] - p[1] <= 2 < p[2] - p[0]]
        for left, top, right, bottom in rules if len(rules) < 300 else ():
            y = (top + bottom) / 2
            row = [word for word in words if -2 < word.y - y < 0.45 * word.size]
            struck = [w for w in row if w.y - y > w.size / 6 and left < w.middle < right]
            width = abs(struck[-1].right - struck[0].left) + 2 * struck[0].size if struck else 0
            if right - left < width:
                for word in struck:
                    word.style = "struck"
            for word, following in pairwise(row) if right - left < 12 and not struck else ():
                if word.right < (left + right) / 2 < following.left < word.right + word.size:
                    word.text, word.right = f"{word.text}_", following.left

    def add_figures(self, words: list[Word], findings: Findings) -> None:
        """Each is a picture of part of the page, so what is cropped or covered stays unseen."""
        for edges in self._drawings(words):
            left, top, right, _ = box = self._frame.box(edges)
            inside = [word for word in within(words, box) if word.size]
            # Words at its edge may be part of a longer line.
            cells = (cell for line in lines_of(words) for cell in line.cells)
            labels = [[cell] for cell in cells if set(cell.words) <= set(inside)]
            covered = sum((word.right - word.left) * word.size for word in inside) / area(box)
            # Rectangles alone may be the shading of code or of a table.
            is_drawn = any(touch(edges, image) for image in self.images)
            is_drawn |= sum(touch(edges, curve) for curve in self._curved) > 4
            is_text = any(size(c.text) > 50 or c.style == "mono" or c.marker for [c] in labels)
            labels = labels if is_drawn and not is_text else []
            if covered > (0.25 if labels else 0.04):
                continue
            picture = self._picture(edges).rotate(-self._frame.direction, expand=True)
            if not picture.getcolors(1):
                kind = "png" if picture.getcolors(4000) else "jpeg"
                picture.save(file := io.BytesIO(), kind, quality=88)
                address = findings.figure(file.getvalue())
                inside = [word for [cell] in labels for word in cell.words]
                replace(words, inside, Word(address, left, right, top, 0, "figure", rows=[labels]))

    def _drawings(self, words: list[Word]) -> list[Edges]:
        """Where pictures are, or several shapes that touch."""
        # A picture under running text is its background.
        shown = [image for image in self.images if not within(words, self._frame.box(image))[20:]]
        parts = [(image, _FEWEST_SHAPES) for image in shown]
        for path in self.paths[:2000]:
            box = self._frame.box(path)
            if not any(touch(box, table) for table in self.tables):
                is_thick = _shorter_side(box) > 3
                parts.append((path, is_thick and (path in self._curved or not within(words, box))))
        groups: dict[Edges, int] = {}
        # So is what fills the page.
        most = area(self._sheet) * (0.8 if words else 99)
        for edges, weight in (part for part in parts if area(part[0]) < most):
            while others := [group for group in groups if touch(group, edges, 3)]:
                weight += sum(map(groups.pop, others))
                sides = list(zip(edges, *others, strict=True))
                edges = min(sides[0]), min(sides[1]), max(sides[2]), max(sides[3])
            groups[edges] = weight
        drawn = [g for g in groups if groups[g] >= _FEWEST_SHAPES and area(g) < most]
        drawn += [i for i in shown if area(i) < most and not any(touch(i, g) for g in drawn)]
        return [g for g in drawn if _shorter_side(g) >= _SMALLEST_FIGURE]

    def _picture(self, edges: Edges) -> Any:
        sheet = self._sheet
        cuts = edges[0] - sheet[0], edges[1] - sheet[1], sheet[2] - edges[2], sheet[3] - edges[3]
        width, height = edges[2] - edges[0], edges[3] - edges[1]
        scale = min(max(2, 30 / width), 2000 / max(width, height))
        return self._page.render(scale, crop=[max(0, cut) for cut in cuts]).to_pil()
