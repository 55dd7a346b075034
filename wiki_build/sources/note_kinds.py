"""Which sources are notes that the product saved in the shape of their page."""

from wiki_build.project import ANSWERS_FOLDER, CHATS_FOLDER, DECISIONS_FOLDER, EXPERIENCE_FOLDER


def is_decision(path: str) -> bool:
    return _is_note_in(DECISIONS_FOLDER, path)


def is_filed_answer(path: str) -> bool:
    return _is_note_in(ANSWERS_FOLDER, path)


def is_kept_whole(path: str) -> bool:
    """No writer restates it, and its sections do not become pages."""
    return is_decision(path) or is_filed_answer(path) or _is_note_in(EXPERIENCE_FOLDER, path)


def is_saved_note(path: str) -> bool:
    """Its front matter is the product's own record."""
    return is_kept_whole(path) or _is_note_in(CHATS_FOLDER, path)


def _is_note_in(folder: str, path: str) -> bool:
    return path.startswith(f"{folder}/") and path.endswith(".md")
