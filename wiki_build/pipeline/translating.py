"""Asking the writer for what a page lacks in its language: claims, headings and our own phrases."""

from wiki_build.distill import instructions
from wiki_build.distill.replies import in_order
from wiki_build.distill.translations import LABELS, TRANSLATIONS, Original, translate_questions
from wiki_build.pipeline.consulting import Consultation
from wiki_build.pipeline.draft import Sources
from wiki_build.pipeline.providing import provide_languages
from wiki_build.pipeline.rules.families import translating_of
from wiki_build.pipeline.rules.languages import third_language_of
from wiki_build.pipeline.state import Build
from wiki_build.text.phrases import PHRASES, is_built_in, phrase, phrasebooks


def translate(build: Build, writer: Consultation, sources: Sources) -> None:
    db, decisions = build.db, build.decisions

    def missing() -> list[Original]:
        families = sorted(db.all(translating_of).items())
        wanted = {text.key: text for _, each in families for text in each.wanted}
        texts = [text for text in wanted.values() if text.source in sources.in_scope]
        return [*_missing_phrases(build, writer, sources), *texts]

    writer.settle(instructions.TRANSLATE, "translations", missing, translate_questions)
    for each in db.all(translating_of).values():
        decisions.languages |= dict.fromkeys(each.foreign, each.language)
    provide_languages(build)


def _missing_phrases(build: Build, writer: Consultation, sources: Sources) -> list[Original]:
    """Those that have come are kept like names, whichever model writes later."""
    settings, kept = build.settings, build.decisions.phrases
    # Each with a source that waits for them.
    if settings.language == "auto":
        found = sorted(build.db.all(third_language_of).items())
        due = {tag: source for source, tag in found if source in sources.in_scope}
    else:
        present = sources.in_scope & sources.live.keys()
        is_due = present and not is_built_in(settings.language)
        due = {settings.language: min(present)} if is_due else {}
    replies = reversed(in_order(writer.replies.by_key(TRANSLATIONS).get("")))
    said = {key: text for reply in replies for key, text in reply.value.texts.items()}
    given, missing = phrasebooks({}, settings.phrases, due), []
    for tag, source in due.items():
        for english in (each for each in PHRASES if f"{tag}:{each}" not in kept):
            if (original := Original(source, tag, english, LABELS)).key in said:
                kept[f"{tag}:{english}"] = said[original.key] or phrase(english, tag)
            elif tag not in given or english not in given[tag].words:
                missing.append(original)
    return missing
