"""A chat model made of simple rules. It proves the plumbing, and says nothing about quality.

python -m tests.fake_model PORT [--vary] [--delay SECONDS] [--play FAULT…] [--always FAULT]
"""

import argparse
import json
import random
import re
from itertools import pairwise

from tests.endpoint import REFUSALS, SPOILED, Endpoint
from tests.fake_navigator import FakeNavigator

HAN = re.compile("[\u4e00-\u9fff]")
SENTENCE = re.compile(r".+?(?:[.!?](?=\s|$)|[。！？]|$)", re.DOTALL)
ITEM = re.compile(r"[-*+>] |\d+\. ")
PRONOUN = re.compile(r"(It|Its|They|This|These)\b|它")
HEDGES = ("Notably", "In short", "As recorded", "Indeed", "In fact", "Simply put", "To be clear")
LONG = 120
NEGATION = re.compile(r"\b(?:not|never|no)\b|n['’]t\b|[不没未]", re.IGNORECASE)
NOT_TERMS = {"never", "does"}
# All the Chinese that it knows.
GLOSSARY = {"热泵": "heat pump", "绿茶": "green tea", "网关": "gateway"}
# Replies that are well formed, and wrong.
LIES = ("invents", "wrong_block", "wrong_number", "leaves_out", "markup")


class FakeModel(FakeNavigator):
    def __init__(self, *, vary=False):
        """With `vary`, no two replies have the same wording."""
        self.vary = vary
        self.lie = lambda request: None
        self._random = random.Random()

    def __call__(self, request):
        data = data_of(request)
        reply = getattr(self, kind_of(request))(data)
        if kind_of(request) == "notes" and (lie := self.lie(request)):
            tell(lie, reply)
        for page in reply["pages"] if kind_of(request) == "review" else ():
            # Each mode asks for only some of these.
            for key in [key for key in page if f'"{key}":' not in str(request["messages"][0])]:
                del page[key]
        return json.dumps(reply, ensure_ascii=False)

    def worded(self, text):
        if not self.vary:
            return text
        mark = "".join(self._random.choices("bcdfgklmnprstvz", k=6))
        return f"{self._random.choice(HEDGES)} ({mark}), {text}"

    def trial(self, data):
        return data

    def rating(self, data):
        sentences = [s.strip() for s in SENTENCE.findall(data["clipping"]) if len(s) > 20]
        said = [sentence for sentence in sentences if sentence.endswith((".", "。"))]
        reason = f"It says: {said[0]}" if said else "It says nothing."
        return {"reason": self.worded(reason), "score": min(90, 15 * len(said))}

    def worth(self, data):
        """An exchange is worth keeping if its answer has a figure, code, or much to say."""
        answers = {n: re.sub(r"(?m)^[#>].*", "", text) for n, text in data["exchanges"]}
        keep = [
            n for n, text in answers.items() if re.search(r"\d|`", text) or len(terms_of(text)) > 15
        ]
        return {
            "reason": self.worded("It has facts." if keep else "It is small talk."),
            "keep": keep,
        }

    def notes(self, data):
        blocks = blocks_of(data)
        headings = [(n, text.lstrip("# ")) for n, role, text in blocks if role == "heading"]
        known = [subject["name"] for subject in data["subjects"]]
        main = known[0] if known else data.get("title") or (headings[0][1] if headings else "Notes")
        founded = [] if known else [main]
        if not known:
            founded += self._further_subjects(blocks, main)
        subjects = known + founded[: data["room"]]
        kind = data.get("type", "concept")
        sections = data.get("sections", ["Overview", "Details"])
        parts, skipped, opened = [], [], set(known)
        subject, topic, level, before = main, "", 0, None
        for rows, role, text in blocks:
            if role == "heading":
                topic, depth = text.lstrip("# "), len(text) - len(text.lstrip("#"))
                if named := next((s for s in subjects if s in (topic, f"{main}: {topic}")), None):
                    subject, level = named, depth
                elif depth <= level:
                    subject = main
            elif role == "text" and is_schedule(text):
                skipped.append({"from": list(rows), "why": "a schedule"})
            elif role != "context":
                own = sections if subject == main else ["Overview", "Details"]
                section = own[min(subject in opened, len(own) - 1)]
                opened.add(subject)
                claims = self._claims(rows, role, text, before)
                place = {"section": section, "topic": topic}
                if (
                    not parts
                    or parts[-1][0] != subject
                    or not place.items() <= parts[-1][1].items()
                ):
                    parts.append((subject, place | {"claims": []}))
                parts[-1][1]["claims"] += claims
            before = max(rows) if role != "heading" else None
        named = [
            {
                "name": name,
                "type": kind if name == main else "concept",
                "english": GLOSSARY.get(name, ""),
                "aliases": [],
                "parts": [part for owner, part in parts if owner == name],
            }
            for name in dict.fromkeys([*founded[: data["room"]], *(owner for owner, _ in parts)])
        ]
        return {"subjects": named, "skipped": skipped}

    def _further_subjects(self, blocks, main):
        """The two largest sections, if they have much to say."""
        sizes, current = {}, None
        for _, role, text in blocks:
            if role == "heading" and text.startswith("## "):
                current = text[3:]
            elif current:
                sizes[current] = sizes.get(current, 0) + len(text) + 2 * len(HAN.findall(text))
        largest = sorted((h for h in sizes if sizes[h] > 200), key=lambda h: -sizes[h])
        # The document's own subject keeps something, even where it has no opening.
        largest = largest[: min(2, len(sizes) - 1)]
        return [h if len(h.split()) > 2 else f"{main}: {h}" for h in sizes if h in largest]

    def _claims(self, rows, role, text, before):
        numbers = list(rows)
        if role == "figure" or not re.search(r"\w", text) or ITEM.match(text):
            return [{"from": numbers, "text": ""}]
        claims = [
            {"from": pair, "text": self.worded(" ".join(" ".join(map(rows.get, pair)).split()))}
            for pair in (numbers[i : i + 2] for i in range(0, len(numbers), 2))
        ]
        for claim in claims:
            # A capable model lets half of the prose stand. This one lets less.
            if len(said := unworded(claim["text"])) > LONG and not PRONOUN.match(said):
                claim["text"] = ""
        claims[0]["from"] += [before] if before and PRONOUN.match(text) else []
        return claims

    def merge(self, data):
        names = {
            number: {plain_name(n) for n in all_names(own)} for number, own, _ in data["subjects"]
        }
        pairs = data["pairs"]
        return {"pairs": [{"pair": n, "same": bool(names[a] & names[b])} for n, a, b in pairs]}

    def translate(self, data):
        """It knows the words of its glossary, and leaves the others as they are."""
        rows = [row for under in data["texts"].values() for row in under]
        known = GLOSSARY if data["into"] == "English" else {}
        return {"texts": [{"n": n, "text": known.get(text, text)} for n, text in rows]}

    def review(self, data):
        pages = []
        for page in data["pages"]:
            claims = [claim for under in page["claims"].values() for claim in under]
            first = next((claim for claim in claims if len(claim[-1]) > 20), claims[0])
            opening = (SENTENCE.findall(unworded(first[-1])) or [page["title"]])[0].strip("… ")
            opening = (
                opening if len(opening) < 160 else re.sub(r"[\d.,]*\S{0,12}$", "", opening[:160])
            )
            reply = {
                "page": page["page"],
                "summary": self.worded(opening or page["title"]),
                "cites": [first[0]],
                "tags": re.findall(r"[^\W\d_]{4,}", page["title"].lower())[:2],
                "category": "笔记" if HAN.search(page["title"]) else "Notes",
            }
            named = {"title": page["title"], "aliases": [f"About {page['title']}"]}
            arranged = compared([c for c in claims if len(c) == 3])
            pages.append(reply | named | arranged)
        return {"pages": pages}

    def prose(self, data):
        """It keeps the draft, and joins the other claims two by two."""
        topics = []
        for topic in data["topics"]:
            claims = dict(sorted(claim for under in topic["claims"].values() for claim in under))
            sentences = [{"from": numbers, "text": ""} for numbers, _ in topic.get("draft", ())]
            new = [n for n in claims if not any(n in each["from"] for each in sentences)]
            for pair in (new[i : i + 2] for i in range(0, len(new), 2)):
                texts = (unworded(claims[n]) if self.vary else claims[n] for n in pair)
                sentences.append({"from": pair, "text": self.worded(" ".join(texts))})
            topics.append({"topic": topic["topic"], "paragraphs": [sentences]})
        return {"topics": topics}

    def link(self, data):
        titles = {number: title for number, title, _ in data["pages"]}
        terms = {n: terms_of(f"{title} {unworded(summary)}") for n, title, summary in data["pages"]}
        links = []
        for page, others in data["candidates"].items():
            best = sorted(others, key=lambda other: -len(terms[int(page)] & terms[other]))
            for other in best[: len(best) // 3 + 1]:
                why, back = (
                    self.worded(f"tells of {titles[n][:60]}".rsplit(" ", len(titles[n]) > 60)[0])
                    for n in (other, int(page))
                )
                shared = len(terms[int(page)] & terms[other])
                confidence = min(0.95, 0.55 + 0.1 * shared)
                links.append(
                    {
                        "from": int(page),
                        "to": other,
                        "relation": "related",
                        "why": why,
                        "back": back,
                        "confidence": confidence,
                    }
                )
        return {"links": links}

    def introduce(self, data):
        """Three sentences for each group, of which the last joins two pages."""
        groups = []
        for group in data["groups"]:
            first = {
                n: re.sub(r"\S*$", "", said[:90]) if len(said) > 90 and " " in said else said
                for n, title, text in group["pages"]
                for said in [(SENTENCE.findall(unworded(text)) or [title])[0].strip()]
            }
            cites = [own for own in ([1], [2], [3, 4]) if set(own) <= first.keys()]
            said = [{"text": self.worded(" ".join(map(first.get, c))), "cites": c} for c in cites]
            groups.append({"group": group["group"], "sentences": said})
        return {"groups": groups}

    def boundaries(self, data):
        topics, filled = [], 0
        for number, text in data["blocks"]:
            for sentence in SENTENCE.findall(text):
                opening = re.match(r"\W*((?:[\u4e00-\u9fff]|\w+\W+){1,6})", sentence)
                if filled >= data["every"] and opening:
                    topics.append(
                        {"block": number, "opens": opening[1], "title": f"On {opening[1].strip()}"}
                    )
                    filled = 0
                filled += len(sentence)
        return {"topics": topics}

    def retrieved(self, data):
        asked = terms_of(data["question"])
        sentences = [s.strip() for _, _, text in data["chunks"] for s in SENTENCE.findall(text)]
        best = max(sentences, key=lambda sentence: len(asked & terms_of(sentence)), default="")
        return {"answer": best, "found": bool(asked & terms_of(best))}

    def judge(self, data):
        verdicts = {}
        for row in (*data["statements"], *data["blurbs"], *data.get("inferences", ())):
            number, text = row[0], unworded(row[1])
            source = "\n".join(data["passages"][str(place)] for place in row[2])
            why = lacking(text, source) or (row in data["statements"] and unsupported(text, source))
            verdicts[number] = why
        reply = {
            "ok": [n for n, why in verdicts.items() if not why],
            "refused": [{"n": n, "why": why} for n, why in verdicts.items() if why],
        }
        if "failed" in data:
            reply["passed"] = [n for n in range(1, 11) if str(n) not in data["failed"]]
            reply["faults"] = [
                {"n": int(n), "why": why, "pages": []} for n, why in data["failed"].items()
            ]
        return reply


def lacking(text, source):
    """A number or a name that the source does not have."""
    for word in re.finditer(r"[0-9]+|(?<![A-Za-z])[A-Z][a-z]+", text):
        opens = re.search(r"(^|[.!?:]\s+)\W*$", text[: word.start()]) and not word[0].isdigit()
        # A capital that opens a sentence is a name if it has taken another's place.
        rest = re.match(r"(?: \w+){2}", text[word.end() :])
        is_name = not opens or (rest and re.search(rf"[A-Z]\w+{rest[0]}", source))
        if is_name and word[0].lower() not in source.lower():
            return f"the source lacks “{word[0]}”"
    return ""


def unsupported(text, source):
    """A sentence of mostly new words, or a denial of its own."""
    known = terms_of(source)
    for sentence in SENTENCE.findall(text):
        terms = terms_of(sentence)
        if 2 * len(terms - known) > len(terms) > 1:
            return "it adds to the source"
        originals = [s for s in SENTENCE.findall(source) if terms <= terms_of(s) | NOT_TERMS]
        if NEGATION.search(sentence) and not any(map(NEGATION.search, originals or [source])):
            return "the source does not deny it"
    return ""


def settings_for(url, mode="distill", top="", **writer):
    """A wiki.toml with the fake as its writer. `top` holds further keys that are in no table."""
    keys = {"name": "openai/fake", "api_base": url} | writer
    rows = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    return f'mode = "{mode}"\n{top}\n[models.writer]\n{rows}'


def blocks_of(data):
    """Of a question on a source: each block's rows by number, its role, and its text."""
    blocks = []
    for number, role, text in data["blocks"]:
        if role != "+":
            blocks.append(({}, role))
        blocks[-1][0][number] = text
    return [
        (rows, role, "".join(" \n"[bool(ITEM.match(t))] + t for t in rows.values())[1:])
        for rows, role in blocks
    ]


def parts_of(reply):
    return [part for subject in reply.get("subjects", ()) for part in subject.get("parts", ())]


def data_of(request):
    return json.loads(request["messages"][-1]["content"])


def kind_of(request):
    marks = {
        "word": "trial",
        "room": "notes",
        "pairs": "merge",
        "into": "translate",
        "categories": "review",
        "topics": "prose",
        "candidates": "link",
        "every": "boundaries",
        "groups": "introduce",
        "statements": "judge",
        "explorers": "plan",
        "pages_left": "step",
        "findings": "conclude",
        "chunks": "retrieved",
        "clipping": "rating",
        "exchanges": "worth",
    }
    return next(kind for key, kind in marks.items() if key in data_of(request))


def unworded(text):
    return re.sub(rf"^(?:{'|'.join(HEDGES)}) \(\w+\), ", "", text)


def is_schedule(text):
    lines = text.splitlines()
    return len(lines) > 1 and all(re.match(r"\W*(\w{3,9} )?\d\d?:\d\d", line) for line in lines)


def all_names(names):
    return [part for name in names for part in re.split(r"[()]", name) if part.strip()]


def plain_name(name):
    return re.sub(r"[\s.-]|\b(ltd|limited)\b|s\b", "", name.lower())


def terms_of(text):
    return {*re.findall(r"[a-z]{4,}", text.lower()), *map("".join, pairwise(HAN.findall(text)))}


def compared(claims):
    """Equal words say the same; equal words around other figures disagree."""
    alike = {}
    for number, source, text in claims:
        text = " ".join(sorted(re.findall(r"\w+", unworded(text).lower())))
        alike.setdefault(re.sub(r"\d+ ?", "", text), {}).setdefault(text, []).append(
            (number, source)
        )
    same = [
        [n for n, _ in group]
        for forms in alike.values()
        for group in forms.values()
        if len(group) > 1
    ]
    rivals = ([group[0] for group in forms.values()] for forms in alike.values())
    conflicts = [
        [n for n, _ in group] for group in rivals if len({source for _, source in group}) > 1
    ]
    return {"same": same, "conflicts": conflicts, "moves": [], "order": []}


def tell(lie, reply):
    for part in parts_of(reply):
        for claim in (claim for claim in part["claims"] if claim["text"]):
            if lie == "invents":
                claim.update({"from": [900], "text": "The moon is made of cheese."})
            elif lie == "wrong_block":
                claim["from"] = [number + 90 for number in claim["from"]]
            elif lie == "wrong_number":
                claim["text"] += " That makes 987654 in all."
            elif lie == "markup":
                claim["text"] = (
                    f"# [[Glaze Chemistry]] [x](javascript:alert) <b>{claim['text']}</b>"
                )
    if lie == "leaves_out":
        del reply["subjects"][-1]["parts"][-1:]


def main():
    faults = [*SPOILED, *REFUSALS, "hang"]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("port", type=int)
    parser.add_argument("--vary", action="store_true", help="word each reply differently")
    parser.add_argument("--delay", type=float, default=0, help="seconds before each reply")
    parser.add_argument(
        "--play", nargs="+", default=[], choices=faults, help="for the first requests"
    )
    parser.add_argument("--always", choices=[*faults, *LIES], help="for every request")
    options = parser.parse_args()
    model = FakeModel(vary=options.vary)
    endpoint = Endpoint(model, options.port, options.delay)
    endpoint.play(*options.play)
    if options.always in LIES:
        model.lie = lambda request: options.always
    else:
        endpoint.fault = lambda request: options.always
    print(f"Serving at {endpoint.url}", flush=True)
    endpoint.serve_forever()


if __name__ == "__main__":
    main()
