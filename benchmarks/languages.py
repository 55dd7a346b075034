"""How often a text's language is told, on the messages of the programs installed here.

python -m benchmarks.languages [FOLDER…]

Each Markdown file in the folders is taken to be English or Chinese.
"""

import gettext
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from wiki_build.text.language import primary
from wiki_build.text.words import language_in

TAGS = "cs da de es fi fr hu id it ja ko nb nl pl pt ro ru sv tr uk vi"
SIZE, MOST = 1000, 20


def texts_in(tag):
    """Runs of whole sentences from the gettext catalogues."""
    sentences = []
    for file in sorted(Path("/usr/share/locale", tag).glob("LC_MESSAGES/*.mo")):
        with file.open("rb") as stream, suppress(ValueError, LookupError):
            messages = gettext.GNUTranslations(stream)._catalog.values()
            sentences += [
                text for text in messages if len(text) > 40 and text.endswith((".", "。"))
            ]
    whole = " ".join(sentences)
    return [whole[start : start + SIZE] for start in range(0, len(whole) - SIZE, SIZE)][:MOST]


def main():
    for tag in TAGS.split():
        print(tag, dict(Counter(primary(language_in(text)) for text in texts_in(tag))))
    for folder in sys.argv[1:]:
        texts = [file.read_text("utf-8")[:6000] for file in Path(folder).rglob("*.md")]
        started = time.process_time()
        told = Counter(map(language_in, texts))
        print(
            folder, dict(told), f"{1000 * (time.process_time() - started) / len(texts):.1f} ms each"
        )


if __name__ == "__main__":
    main()
