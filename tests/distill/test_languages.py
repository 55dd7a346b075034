"""One language a page, and any language. The writer's translations are given by each test."""

import re
import shutil

import pytest

from serve import Scope, Wiki
from serve.viewer.routes import view_page
from wiki_build.answering.snapshot import Snapshot
from wiki_build.distill.translations import LABELS
from wiki_build.errors import UsageError
from wiki_build.text.words import language_in

ENGLISH = "# Heat pump\n\nA heat pump moves warmth from the outside air into a house.\n"
CHINESE = """\
# 热泵

热泵依靠压缩机工作。

## 保养

1. 关闭电源，见[手册](https://example.org/m)。
2. 清洗滤网：

   ```sh
   pumpctl flush
   ```
"""
GERMAN = """\
# Brennofen

Der Ofen wird mit Gas beheizt, und er braucht für einen Brand etwa neun Stunden.

Die Tür darf nicht geöffnet werden, bis er auf 80 Grad abgekühlt ist.
"""
WORDS = {
    "热泵依靠压缩机工作。": "A heat pump relies on a compressor.",
    "保养": "Upkeep",
    "关闭电源，见⟦1 手册⟧。": "Switch it off, as ⟦1 the manual⟧ says.",
    "清洗滤网：": "Clean the filter:",
    "A heat pump moves warmth from the outside air into a house.": "热泵把室外的热量搬进屋内。",
    "Overview": "Überblick",
    "Details": "Einzelheiten",
    "Related": "Verwandte Seiten",
    "Sources": "Quellen",
    "ingested": "aufgenommen am",
    "edited from": "bearbeitet (nach)",
    "No related pages yet.": "Noch keine verwandten Seiten.",
    "Der Ofen wird mit Gas beheizt, und er braucht für einen Brand etwa neun Stunden.": (
        "The kiln burns gas, and a firing takes about nine hours."
    ),
    "Die Tür darf nicht geöffnet werden, bis er auf 80 Grad abgekühlt ist.": (
        "Its door stays shut until it has cooled to 80 degrees."
    ),
}
PUMP, OVEN = "concepts/heat-pump.md", "concepts/brennofen.md"
HAN = re.compile("[\u4e00-\u9fff]")


def knowing(written, words=WORDS):
    def translate(reply, _):
        for row in reply["texts"]:
            row["text"] = words.get(row["text"], row["text"])

    written.alter("translate", translate)
    return written


def body(folder, path):
    """Without the front matter, the last two sections and where links lead."""
    text = folder.text(path).partition("\n# ")[2].rsplit("\n## ", 2)[0]
    return re.sub(r"\]\([^)]*\)", "]", text)


def sections(folder, path):
    return re.findall("(?m)^## (.*)", folder.text(path))


def as_clone(folder):
    shutil.rmtree(folder.root / ".wiki")
    return folder


@pytest.fixture
def mixed(written):
    knowing(written).trust()
    written.write({"pump.md": ENGLISH}).build()
    assert written.write({"zh.md": CHINESE}).build().ok
    return written


def test_a_source_in_another_language_is_translated_and_quoted_in_its_own(mixed):
    text = mixed.text(PUMP)
    assert not HAN.search(body(mixed, PUMP))
    assert "A heat pump relies on a compressor." in text and "“热泵依靠压缩机工作。”" in text
    assert "Upkeep\n\n1. Switch it off, as [the manual](https://example.org/m) says.\n" in text
    assert "2. Clean the filter:\n\n   ```sh\n   pumpctl flush\n   ```" in text
    judged = [row[1] for data in mixed.asked("judge") for row in data["statements"]]
    assert "A heat pump relies on a compressor." in judged
    assert mixed.reader().search("压缩机")[0].path == PUMP
    assert mixed.differences() == {} and mixed.run("check").exit_code == 0


def test_an_edit_translates_only_itself_and_a_revert_is_free(mixed):
    before = mixed.text(PUMP)
    mixed.edit("zh.md", "清洗滤网", "更换滤网")
    mixed.build()
    assert [data["texts"] for data in mixed.asked("translate")] == [
        {"Heat pump": [[1, "更换滤网："]]}
    ]
    mixed.edit("zh.md", "更换滤网", "清洗滤网")
    assert mixed.build().model.calls == 0 and mixed.text(PUMP) == before


def test_the_language_outlasts_the_source_that_gave_it_and_the_ledger(mixed):
    mixed.delete("pump.md")
    for _ in ("with the ledger", "in a clone"):
        assert mixed.build().ok and list(mixed.cards()) == [PUMP]
        assert not HAN.search(body(mixed, PUMP)) and sections(mixed, PUMP)[-1] == "Sources"
        assert mixed.differences() == {}
        as_clone(mixed)


def test_a_clone_keeps_the_language_whichever_source_says_more(mixed):
    assert as_clone(mixed).build().ok and list(mixed.cards()) == [PUMP]
    assert not HAN.search(body(mixed, PUMP))


def test_a_chinese_page_stays_chinese(written):
    knowing(written).trust()
    written.write({"zh.md": CHINESE}).build()
    written.write({"pump.md": ENGLISH}).build()
    assert "热泵把室外的热量搬进屋内。" in body(written, "concepts/热泵.md")
    assert "warmth" not in body(written, "concepts/热泵.md")
    assert sections(written, "concepts/热泵.md")[-1] == "来源"


def test_the_writer_is_told_a_language_that_the_title_does_not_show(written):
    written.write({"a.md": "# LoRa\n\n网关通过无线电接收每个测站的数据。", "b.md": ENGLISH}).build()
    told = {p["title"]: p.get("language") for p in written.asked("review")[0]["pages"]}
    assert told == {"LoRa": "Simplified Chinese", "Heat pump": None}


def test_a_translation_that_is_struck_out_takes_its_original_along(mixed):
    assert "压缩机" in mixed.reader().ask("热泵依靠什么工作？").citations[0].quote
    mixed.type(PUMP, re.search(r"A heat pump relies.*?</sup>", mixed.text(PUMP))[0], "")
    assert mixed.build().ok
    assert "压缩机" not in str(mixed.reader().search("压缩机"))


def test_a_split_gives_each_its_own_language_again(mixed):
    assert mixed.run("split", PUMP).exit_code == 0
    assert "热泵依靠压缩机工作。" in body(mixed, "concepts/热泵.md")


@pytest.mark.parametrize("trouble", ["rejected", "unanswered"])
def test_words_that_stand_in_for_a_translation_have_a_paragraph_of_their_own(written, trouble):
    written.write({"pump.md": ENGLISH}).build()
    if trouble == "unanswered":
        written.alter("translate", lambda reply, _: reply.update(texts=[]))
    else:
        knowing(written)
    report = written.write({"zh.md": CHINESE}).build()
    assert report.rejected if trouble == "rejected" else not report.ok
    paragraphs = body(written, PUMP).split("\n\n")
    (own,) = (each for each in paragraphs if "压缩机" in each)
    assert own.startswith("热泵依靠压缩机工作。") and "warmth" not in own
    assert "relies on" not in written.text(PUMP) and written.differences() == {}


def test_languages_of_one_script_are_told_apart(written):
    knowing(written).trust()
    written.write({"a.md": "# Brennofen\n\nThe kiln stands in the yard.\n"}).build()
    written.write({"b.md": GERMAN}).build()
    assert "The kiln burns gas" in body(written, OVEN) and "Stunden" not in body(written, OVEN)


@pytest.mark.parametrize("mode", ["verbatim", "distill"])
def test_the_writer_is_asked_once_for_the_headings_and_a_clone_has_them(written, mode):
    knowing(written.use(mode)).write({"ofen.md": GERMAN}).build()
    wanted = ["Verwandte Seiten", "Quellen"]
    assert sections(written, OVEN)[-2:] == wanted and len(written.asked("translate")) == 1
    assert "— aufgenommen am 2030-01-01" in written.text(OVEN)
    view = view_page(Snapshot(written.project), OVEN)
    assert "Quellen" in view.cited and "Quellen" not in view.body
    assert "## Quellen" in Wiki(written.root, scope=Scope(("raw",))).page(OVEN).text

    cited = "<sup>" if mode == "distill" else " (["
    written.type(OVEN, f"neun Stunden.{cited}", f"zehn Stunden.{cited}")
    assert written.build().ok and "(✎ bearbeitet nach [" in written.text(OVEN)
    written.next_day()
    assert as_clone(written).run("check").exit_code == 0
    assert written.build().ok and written.asked("translate") == []
    assert sections(written, OVEN)[-2:] == wanted and "zehn Stunden" in written.text(OVEN)
    assert "— aufgenommen am 2030-01-01" in written.text(OVEN) and written.differences() == {}

    written.type(OVEN, "## Quellen", "## Belege")
    assert as_clone(written).run("check").exit_code == 1


def test_a_table_serves_with_no_model(folder):
    folder.configure('language = "de-AT"\n[phrases.de]\nSources = "Quellen"\nIndex = "Inhalt"')
    folder.write({"ofen.md": GERMAN}).build()
    assert sections(folder, OVEN) == ["Overview", "Related", "Quellen"]
    assert folder.text("index.md").startswith("# Inhalt\n")
    folder.type(OVEN, "neun Stunden. ([", "zehn Stunden. ([")
    folder.configure('[phrases.de]\nSources = "Belege"')
    assert folder.build().ok and sections(folder, OVEN)[-1] == "Belege"
    assert "zehn Stunden" in folder.text(OVEN) and folder.differences() == {}


def test_a_table_overrules_the_writer_whose_markup_is_never_taken(written):
    words = {"Overview": "[x](javascript:y)", "Related": "Quellen", "Sources": "Belege"}
    written.use("verbatim", 'language = "de"', '[phrases.de]\nSources = "Quellen"')
    assert knowing(written, words).write({"ofen.md": GERMAN}).build().ok
    assert sections(written, OVEN) == ["Overview", "Related", "Quellen"]
    asked = [text for data in written.asked("translate") for _, text in data["texts"][LABELS]]
    assert "Related" in asked and "Sources" not in asked


def test_the_checks_know_each_label_in_other_words(written):
    def translate(reply, data):
        for row in reply["texts"] if LABELS in data["texts"] else ():
            row["text"] = re.sub(r"(?<![{\w])\w+", lambda word: word[0][::-1], row["text"])

    written.use(top='language = "eo"').alter("translate", translate)
    kiln = "---\naliases: [Oven]\n---\n# Kiln\n\nThe kiln burns for {} hours.\n\n![Door](no.png)\n"
    assert written.write({"a.md": kiln.format(9), "b.md": kiln.format(12)}).build().ok
    assert "⚠ ehT secruos eergasid" in written.everything()
    assert "▣ egami: Door" in written.everything() and "(osla: Kiln, Oven)" in written.text(
        "index.md"
    )
    assert written.text("overview.md").startswith("# weivrevO\n")
    assert as_clone(written).run("check").exit_code == 0


@pytest.mark.parametrize(
    ("setting", "error"),
    [
        ('language = "German"', "a language tag such as"),
        ('[phrases.deutsch]\nSources = "Quellen"', "a language tag such as"),
        ('[phrases.de]\nSource = "Quellen"', 'the nearest is "Sources"'),
        ('[phrases.de]\nSources = "<b>Quellen"', "plain text"),
        ('[phrases.de]\n"Pages: {pages}" = "Seiten: {pages.real}"', "must have {pages}"),
    ],
)
def test_a_bad_language_or_phrase_is_named(folder, setting, error):
    folder.configure(setting)
    with pytest.raises(UsageError, match=re.escape(error)):
        folder.build()


@pytest.mark.parametrize(
    ("text", "tag"),
    [
        (GERMAN, "de"),
        (ENGLISH, "en"),
        (CHINESE, "zh"),
        ("窯はガスで加熱され、一回の焼成に九時間かかります。", "ja"),
        ("Le four est chauffé au gaz, et il faut neuf heures pour une cuisson.", "fr"),
        ("Печь работает на газе, и для обжига нужно не меньше чем девять часов, но это всё.", "ru"),
        ("kubectl helm nginx redis etcd grafana loki tempo mimir vault consul nomad", "en"),
        ("Rio de Janeiro, Santiago de Chile, La Paz, Las Vegas, El Paso, Los Angeles", "en"),
    ],
)
def test_a_text_shows_its_language(text, tag):
    assert language_in(text) == tag
