"""What a model was asked twice, by the requests that it received. The batches may differ."""

from collections import defaultdict

from benchmarks.random_edits import ENTRY
from tests.fake_model import blocks_of, data_of, kind_of


def repeated_requests(requests, senders, sources, remade=None):
    """By sender: for each of its requests of which something was asked again, one such thing.

    `sources` has, by sender, the text of the source that each entry then stood in, and `remade`
    how often that may have become another source, which is rightly asked about anew.
    """
    last_asked, repeated, by_sender = {}, {}, defaultdict(list)
    for number, request in enumerate(requests):
        items = _items(request, sources[senders[number]])
        if remade and kind_of(request) in ("review", "prose", "introduce"):
            times = remade[senders[number]]
            items = [(*item, [times[n] for n in ENTRY.findall(str(item))]) for item in items]
        for item in {f"{kind_of(request)} {item}" for item in items}:
            if item in last_asked:
                repeated[last_asked[item]] = f"{item}, by {senders[number]}"
            last_asked[item] = number
    for number, item in repeated.items():
        by_sender[senders[number]].append(item)
    return by_sender


def _items(request, sources):
    data = data_of(request)
    match kind_of(request):
        case "notes":
            # A block is rightly asked about again if its source has lost its subject's name.
            texts = "\n".join(text for _, role, text in blocks_of(data) if role == "text")
            return [(entry, sources[entry]) for entry in ENTRY.findall(texts)]
        case "boundaries":
            return [data["blocks"]]
        case "merge":
            subjects = {number: rest for number, *rest in data["subjects"]}
            return [(subjects[one], subjects[other]) for _, one, other in data["pairs"]]
        case "review":
            return [(page["title"], page["claims"]) for page in data["pages"]]
        case "prose":
            return [(t["page"], t["claims"], t.get("refused")) for t in data["topics"]]
        case "introduce":
            return [(group.get("topic"), group["pages"]) for group in data["groups"]]
        case "link":
            pages = {number: rest for number, *rest in data["pages"]}
            pairs = data["candidates"].items()
            return [sorted((pages[int(a)], pages[b])) for a, others in pairs for b in others]
        case "translate":
            # Each source has its own translations, so only what names its source can be told apart.
            texts = (text for own in data["texts"].values() for _, text in own)
            found = ((text, entry) for text in texts for entry in ENTRY.findall(text))
            return [(data["into"], text, sources[entry]) for text, entry in found]
        case "judge":
            return [
                (kind, text, [data["passages"][str(place)] for place in places])
                for kind in ("statements", "blurbs")
                for _, text, places in data[kind]
            ]
    raise ValueError(f"{kind_of(request)} is not a question of a build")
