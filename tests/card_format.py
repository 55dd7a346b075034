"""A reader for the tests of what holds for all formats. A `.card` file is a `Converted`, as JSON."""

import io
import json
import os
import time
from pathlib import Path

from PIL import Image

from wiki_build.ingest.converters.interface import Converted, figure_address


def picture(colour, kind="PNG", **metadata):
    Image.new("RGB", (80, 60), colour).save(data := io.BytesIO(), kind, **metadata)
    return data.getvalue()


def card(markdown, pictures=(), **more):
    """`markdown` has a `{}` for the address of each picture. `later` is a next release's."""
    return json.dumps({"markdown": markdown, "pictures": [p.hex() for p in pictures], **more})


def convert(data):
    given, tally = json.loads(data), Path(os.environ["CARD_TALLY"])
    with tally.open("a") as stream:
        print(os.getpid(), file=stream)
    while len(tally.read_text().split()) < given.get("waits_for", 0):
        time.sleep(0.05)
    pictures = [bytes.fromhex(each) for each in given["pictures"]]
    figures = {figure_address(p, "png" if b"PNG" in p[:4] else "jpg"): p for p in pictures}
    is_later = "later" in given and len(tally.read_text().split()) > 1
    markdown = given["later" if is_later else "markdown"].format(*figures)
    return Converted(markdown, own_text=given.get("own_text", ""), figures=figures)
