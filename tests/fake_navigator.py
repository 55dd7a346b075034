"""The fake model's part as a navigator: it quotes what has the question's words."""

import re
from itertools import pairwise

ASKING = {"what", "when", "where", "which", "does", "that", "with", "from", "were", "have", "many"}
ENOUGH, LEAST = 0.75, 0.4


class FakeNavigator:
    def plan(self, data):
        question = data["question"]
        if data.get("earlier"):
            question = f"{data['earlier'][-1]['question']} {question}"
        said, share = covering(question, rows_of(data["sections"]))
        if share == 1 and len(said) == 1:
            return {"question": question, "answer": said, "routes": []}
        parts = re.split(r",\s+and\s+|[;；]", question)
        parts = parts if 1 < len(parts) <= data["explorers"] else []
        pages = [hit["page"] for hit in data["hits"]][: data["explorers"]]
        routes = [
            {"page": page, "question": parts[n] if n < len(parts) else ""}
            for n, page in enumerate(pages)
        ]
        return {"question": question, "routes": routes}

    def step(self, data):
        passages = rows_of(
            [*(s for p in data["read"] for s in p["sections"]), *data.get("known", [])]
        )
        said, share = covering(data["question"], passages)
        ways = [*data.get("links", []), *data.get("hits", [])]
        keep = [number for statement in said for number in statement["cites"]]
        if share < ENOUGH and ways:
            return move("navigate", page=ways[0]["page"], keep=keep)
        return move("answer", answer=said) if share >= LEAST else move("give_up")

    def conclude(self, data):
        said, share = covering(data["question"], rows_of(data["sections"]))
        answer = data["findings"] or (said if share >= LEAST else [])
        return {"answer": answer, "disagreements": [], "missing": ""}


def rows_of(sections):
    return [(n, each.get("under", ""), text) for each in sections for n, text in each["passages"]]


def move(action, **fields):
    empty = {"page": "", "query": "", "keep": [], "answer": [], "disagreements": [], "missing": ""}
    return {"reason": f"a rule says {action}", "action": action} | empty | fields


def covering(question, passages):
    """Up to three passages that each add words of the question, and the share that they cover."""
    wanted, said = keys_of(question), []
    left = set(wanted)
    while passages and len(said) < 3:
        number, title, text = max(passages, key=lambda p: len(left & keys_of(f"{p[1]} {p[2]}")))
        if left.isdisjoint(own := keys_of(f"{title} {text}")):
            break
        left -= own
        said.append({"text": text, "cites": [number]})
    return said, 1 - len(left) / len(wanted) if wanted else 0


def keys_of(text):
    words = {
        word[:5] for word in re.findall(r"\w{4,}", text.lower(), re.ASCII) if word not in ASKING
    }
    return words | set(map("".join, pairwise(re.findall("[\u4e00-\u9fff]", text))))
