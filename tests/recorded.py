"""A model's replies for the sample in raw/, played back.

The replies in sample-replies.json are model-written: a large model answered each real prompt, and saw
nothing else. After a change to the sample, or to the data in a prompt, record them again:

    python -m tests.recorded FOLDER

FOLDER holds each request's body as NAME.request.json, and its reply as NAME.reply.txt.
"""

import hashlib
import json
import sys
from pathlib import Path

from tests.fake_model import data_of, kind_of

FILE = Path(__file__).with_name("sample-replies.json")


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def key_of(request):
    return digest(request["messages"][-1]["content"])


def judged(request):
    """Each statement's number and two keys, since a claim may also be read against a sentence."""
    data = data_of(request)
    return [
        (n, digest(text), digest(text + data["passages"][str(places[-1])]))
        for n, text, places in (*data["statements"], *data["blurbs"])
    ]


def play_back(request):
    recorded = json.loads(FILE.read_text("utf-8"))
    if kind_of(request) == "judge":
        # The link reasons, and so the batches, vary as the candidates do.
        verdicts = recorded["verdicts"]
        said = {n: verdicts[key if key in verdicts else text] for n, text, key in judged(request)}
        refused = [{"n": n, "why": why} for n, why in said.items() if why]
        ok = [n for n, why in said.items() if not why]
        return json.dumps({"ok": ok, "refused": refused, **recorded["checks"]})
    if kind_of(request) == "introduce":
        groups = data_of(request)["groups"]
        return json.dumps({"groups": [introduced(g, recorded["introductions"]) for g in groups]})
    if kind_of(request) != "link":
        return json.dumps(recorded["replies"][key_of(request)])
    # Vectors vary in their last digits, and with them the order of the candidates.
    numbers = {title: number for number, title, _ in data_of(request)["pages"]}
    links = [link for link in recorded["links"] if {link["from"], link["to"]} <= numbers.keys()]
    return json.dumps(
        {"links": [k | {"from": numbers[k["from"]], "to": numbers[k["to"]]} for k in links]}
    )


def introduced(group, introductions):
    """The order of the pages follows the links, so they are recorded by their titles."""
    numbers = {title: number for number, title, _ in group["pages"]}
    said = introductions[group.get("topic", "the wiki")]
    sentences = [s | {"cites": [numbers[title] for title in s["cites"]]} for s in said]
    return {"group": group["group"], "sentences": sentences}


def record(folder):
    introductions = {}
    replies, links, verdicts, checks = {}, [], {}, []
    for file in sorted(folder.glob("*.request.json")):
        request = json.loads(file.read_text("utf-8"))
        reply = json.loads(Path(str(file).replace("request.json", "reply.txt")).read_text("utf-8"))
        if kind_of(request) == "link":
            titles = {number: title for number, title, _ in data_of(request)["pages"]}
            links += [
                k | {"from": titles[k["from"]], "to": titles[k["to"]]} for k in reply["links"]
            ]
        elif kind_of(request) == "introduce":
            for group, said in zip(data_of(request)["groups"], reply["groups"], strict=True):
                titles = {number: title for number, title, _ in group["pages"]}
                introductions[group.get("topic", "the wiki")] = [
                    s | {"cites": [titles[n] for n in s["cites"]]} for s in said["sentences"]
                ]
        elif kind_of(request) == "judge":
            said = dict.fromkeys(reply["ok"], "") | {r["n"]: r["why"] for r in reply["refused"]}
            for n, text, key in judged(request):
                verdicts[key if text in verdicts else text] = said[n]
            checks = checks or {key: reply[key] for key in ("passed", "faults")}
        else:
            replies[key_of(request)] = reply
    recorded = {"origin": "model-written", "replies": replies, "links": links}
    recorded |= {"verdicts": verdicts, "checks": checks, "introductions": introductions}
    FILE.write_text(json.dumps(recorded, ensure_ascii=False, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
