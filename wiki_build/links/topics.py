"""Which topic each page belongs to.

The authors' folders, chapters and categories come first. Where there are none, or one holds too
much, topics are found from the pages' vectors and links. Those are kept, as a page's name is: an
edit moves no page, and a newcomer joins the nearest topic.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from wiki_build.models.vectors import Vector, point_matrix
from wiki_build.pages.rendering.overview import Member
from wiki_build.pages.titles import is_generic
from wiki_build.text.language import fold, has_unspaced_script
from wiki_build.text.words import commonness, stem, tagged_words

_JOINT = " / "
# In pages that are part of no other: a topic has so many, a subfolder needs so many to be one, and
# so many are divided. A long document is a topic by itself.
_LEAST, _LEAST_NESTED, _LEAST_DIVIDED, _LEAST_PARTS = 2, 3, 12, 10
_LINK_WEIGHT, _PART_WEIGHT, _ALIKE, _ROUNDS = 0.5, 0.3, 0.7, 8
_MOST_PHRASES, _EVERYDAY = 3, 5.55
_BETWEEN_PHRASES = re.compile(", |、")


def arrange(
    members: Sequence[Member], known: Mapping[str, str], point_of: Callable[[str], bytes]
) -> dict[str, str]:
    """Each one's topic, or "". Given its own result as `known`, it changes nothing."""
    topics, most = dict[str, str](), max(_LEAST_DIVIDED, 4 * math.sqrt(len(members)))
    for shelf, own in _shelves(members).items():
        prefix, groups = shelf and shelf + _JOINT, defaultdict[str, list[Member]](list)
        for member in own:
            title = known.get(member.page, "")
            groups[title[len(prefix) :] if title.startswith(prefix) else ""].append(member)
        is_most = not shelf or 3 * len(own) > 2 * len(members)
        is_large = len(own) > most or (is_most and len(own) >= _LEAST_DIVIDED)
        # Once divided, it stays so while it shrinks a little.
        was_divided = 2 * len(groups[""]) < len(own) >= _LEAST_DIVIDED * 2 / 3
        if not (is_large or was_divided):
            topics |= {member.page: shelf for member in own}
            continue
        for name, group in _Shelf(own, point_of).settled(groups):
            topics |= {member.page: prefix + name for member in group}
    return topics


def _shelves(members: Sequence[Member]) -> dict[str, list[Member]]:
    """A folder with too little in it counts as the one above."""
    shelves: dict[str, list[Member]] = defaultdict(list)
    for member in members:
        shelves[member.shelf].append(member)
    for depth in range(max((shelf.count(_JOINT) for shelf in shelves), default=0), -1, -1):
        for shelf in [shelf for shelf in shelves if shelf and shelf.count(_JOINT) == depth]:
            own = shelves[shelf]
            if len(own) < (_LEAST_NESTED if depth else _LEAST) and (
                depth or len(own[0].parts) < _LEAST_PARTS
            ):
                shelves[shelf.rpartition(_JOINT)[0]] += shelves.pop(shelf)
    return shelves


class _Shelf:
    """Pages among which topics are found. A group is a list of their positions."""

    def __init__(self, members: Sequence[Member], point_of: Callable[[str], bytes]) -> None:
        self._members, self._point_of = sorted(members, key=lambda m: m.card.path), point_of
        self._usual = max(5, 1.1 * math.sqrt(len(members)))

    def settled(self, known: Mapping[str, list[Member]]) -> Iterator[tuple[str, list[Member]]]:
        rows = {member.page: row for row, member in enumerate(self._members)}
        kept = [(n, sorted(rows[m.page] for m in own)) for n, own in sorted(known.items()) if n]
        kept = [(name, group) for name, group in kept if len(group) >= _LEAST]
        new = sorted(set(rows.values()).difference(*(group for _, group in kept)))
        if 2 * len(new) > len(rows):
            kept = [("", group) for group in self._divided(list(rows.values()))]
        elif new:
            founded = list(self._founded(new, [group for _, group in kept]))
            new = sorted(set(new).difference(*founded))
            kept += [("", group) for group in founded]
            grown, kept = zip(kept, self._nearest(new, [g for _, g in kept]), strict=True), []
            for (name, group), more in grown:
                if more and len(group + more) > 3 * self._usual:
                    kept += [("", part) for part in self._divided(group + more)]
                else:
                    kept.append((name, group + more))
        for name, group in kept:
            own = [self._members[row] for row in group]
            yield (name if name and _is_borne_out(name, own) else self._name(group)), own

    @cached_property
    def _vectors(self) -> Vector:
        """What sets each apart from the others, drawn towards those that it is linked with."""
        owners = {n.page: row for row, each in enumerate(self._members) for n in each.names}
        points = point_matrix([self._point_of(page) for page in owners])
        own = np.zeros((len(self._members), points.shape[1]), np.float32)
        np.add.at(own, list(owners.values()), points)
        own = _unit(own)
        own = _unit(own - own.mean(axis=0))
        around = np.zeros_like(own)
        for row, member in enumerate(self._members):
            for other in (owners[link.page] for link in member.links if link.page in owners):
                around[row] += own[other]
                around[other] += own[row]
        return _unit(own + np.float32(_LINK_WEIGHT) * _unit(around))

    def _divided(self, rows: list[int]) -> list[list[int]]:
        """The largest is halved along its widest spread, and then each page takes the nearest."""
        groups = [rows]
        while len(groups) < max(2, round(len(rows) / self._usual)):
            groups.remove(largest := max(groups, key=len))
            spread = self._vectors[largest] - self._vectors[largest].mean(axis=0)
            axis = spread[np.square(spread).sum(axis=1).argmax()]
            for _ in range(_ROUNDS):
                axis = _unit((spread @ axis @ spread)[None])[0]
            along = spread @ axis
            order = [largest[n] for n in np.argsort(along, kind="stable")]
            cut = min(max(int((along < 0).sum()), _LEAST_NESTED), len(order) - _LEAST_NESTED)
            groups += [order[:cut], order[cut:]]
        for _ in range(_ROUNDS):
            groups = self._nearest(rows, [g for g in groups if len(g) >= _LEAST_NESTED])
        small = [row for group in groups if len(group) < _LEAST_NESTED for row in group]
        groups = [group for group in groups if len(group) >= _LEAST_NESTED]
        groups = [g + more for g, more in zip(groups, self._nearest(small, groups), strict=True)]
        # One subject may have been cut in two only to make up the number.
        centres = self._centres(groups)
        for one, other in np.argwhere(np.triu(centres @ centres.T > _ALIKE, 1)):
            if groups[one] and len(groups[one] + groups[other]) <= 2 * self._usual:
                groups[one], groups[other] = groups[one] + groups[other], []
        return [group for group in groups if group]

    def _founded(self, new: list[int], groups: Sequence[list[int]]) -> Iterator[list[int]]:
        """Newcomers that are nearer to each other than to any topic make one of their own."""
        centres = self._centres(groups)
        for rows in self._divided(new) if len(new) > 2 * self._usual else [new]:
            vectors = self._vectors[rows]
            together = (vectors * _unit(vectors.sum(axis=0) - vectors)).sum(axis=1)
            staying = np.flatnonzero(together > (vectors @ centres.T).max(axis=1))
            if len(staying) > _LEAST_NESTED:
                yield [rows[number] for number in staying]

    def _centres(self, groups: Sequence[list[int]]) -> Vector:
        return _unit(np.stack([self._vectors[group].mean(axis=0) for group in groups]))

    def _nearest(self, rows: list[int], groups: Sequence[list[int]]) -> list[list[int]]:
        """For each group, the rows to which it is the nearest."""
        centres, found = self._centres(groups), [list[int]() for _ in groups]
        for row, best in zip(rows, (self._vectors[rows] @ centres.T).argmax(axis=1), strict=True):
            found[best].append(row)
        return found

    @cached_property
    def _phrases(self) -> list[dict[str, tuple[float, str]]]:
        """By their stems: how much each counts, and its spelling if it is in a title."""
        return [
            {key: (_PART_WEIGHT, "") for key, _ in _phrases_in(member.card.summary)}
            | {
                key: (1 if name.page == member.page else _PART_WEIGHT, spelling)
                for name in reversed(member.names)
                for key, spelling in _phrases_in(name.title)
            }
            for member in self._members
        ]

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(key for phrases in self._phrases for key in phrases)

    def _name(self, group: list[int]) -> str:
        """Words that its titles share and the others' lack; or else its most central titles."""
        holders: dict[str, list[int]] = defaultdict(list)
        for row in group:
            for key in self._phrases[row]:
                holders[key].append(row)
        left, names = set(group), list[str]()

        def score(key: str) -> float:
            share = len(holders[key]) / self._counts[key]
            weight = sum(self._phrases[row][key][0] for row in holders[key] if row in left)
            return weight * share * (1.3 if " " in key else 1) * (share > 0.5)

        def spellings(key: str) -> Counter[str]:
            return Counter(filter(None, (self._phrases[row][key][1] for row in holders[key])))

        shared = [key for key, rows in holders.items() if len(rows) > 1 and spellings(key)]
        while shared and len(names) < _MOST_PHRASES and score(best := max(shared, key=score)) > 1:
            names.append(max(spellings(best).items(), key=lambda s: (s[1], len(s[0])))[0])
            left -= set(holders[best])
            shared = [key for key in shared if set(key.split()).isdisjoint(best.split())]
        centre = self._vectors[group].mean(axis=0)
        central = sorted(left, key=lambda row: (-float(self._vectors[row] @ centre), row))
        if 2 * len(left) > len(group):
            names += [self._bare_title(row) for row in central[: max(0, 2 - len(names))]]
        names = [name[:1].upper() + name[1:] if name.islower() else name for name in names]
        return ("、" if has_unspaced_script("".join(names)) else ", ").join(names)

    def _bare_title(self, row: int) -> str:
        """Without an ending that most titles have, such as "recipe"."""
        title, titles = self._members[row].card.title, [m.card.title for m in self._members]
        ends = (title[start:] for _, _, start in tagged_words(title)[1:])
        common = (end for end in ends if 2 * sum(t.endswith(end) for t in titles) > len(titles))
        return title.removesuffix(next(common, "")).rstrip(" :：-")


def _is_borne_out(name: str, members: Sequence[Member]) -> bool:
    """A name is made of its pages' words, and goes when they go."""
    return all(
        any(part in fold(each.title) for member in members for each in member.names)
        for part in _BETWEEN_PHRASES.split(fold(name))
    )


@lru_cache(maxsize=2**15)
def _phrases_in(title: str) -> list[tuple[str, str]]:
    """Its telling words and their pairs, each with a key that ignores case and endings."""
    telling = [
        (word, start)
        for word, tag, start in tagged_words(title)
        if len(word) > 1 and word.isalpha() and tag[:1] in "nv"
        # "Using" and "getting" name nothing.
        if commonness(word) + word.endswith("ing") / 2 < _EVERYDAY
    ]
    found = [(stem(word), word) for word, _ in telling if not is_generic(word)]
    # The last character of a Chinese noun says what kind of thing it is.
    nouns = (word for word, tag, _ in tagged_words(title) if tag == "n" and not is_generic(word))
    found += [(word[-1], word[-1]) for word in nouns if commonness(word[-1]) < _EVERYDAY]
    for (first, start), (second, offset) in pairwise(telling):
        both = title[start : offset + len(second)]
        if title[start + len(first) : offset] in ("", " ") and not is_generic(both):
            found.append((f"{stem(first)} {stem(second)}", both))
    return found


def _unit(rows: Vector) -> Vector:
    unit: Vector = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(1e-9))
    return unit
