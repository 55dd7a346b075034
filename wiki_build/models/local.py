"""Which local models a wiki uses, and where they are."""

from collections.abc import Sequence
from pathlib import Path

from wiki_build.text.words import is_english

ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
MULTILINGUAL_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
# The English model is the better and the faster one for English, so a stray page does not count.
_OTHER_LANGUAGES_SHARE = 0.03


def choose_model(page_texts: Sequence[str]) -> str:
    others = sum(not is_english(text) for text in page_texts)
    needs_more = others > _OTHER_LANGUAGES_SHARE * len(page_texts)
    return MULTILINGUAL_MODEL if needs_more else ENGLISH_MODEL


def locate_model(model: str, project_root: Path) -> str:
    """A model may be a folder, given from the project's root."""
    folder = project_root / Path(model).expanduser()
    return str(folder) if (folder / "config.json").is_file() else model
