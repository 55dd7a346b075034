"""Scans and pictures: which are read, and how their text is marked."""

import io

import pypdfium2
from PIL import Image, ImageDraw

from tests.hiding_places import reading
from tests.ingest.test_extras import without
from tests.pdfs import Sheet, pdf_of
from wiki_build.ingest.scan import scan_sources

LINES = ["The harbour office opens at nine and the pilot on", "duty signs the log before noon."]
LEFT = ["Every vessel that enters the basin", "is written down by the pilot who", "stands the watch at that hour and", "nobody may erase such an entry", "because the insurers ask for it."]  # fmt: skip
RIGHT = ["Fees are paid at the old customs", "house before the vessel leaves and", "a receipt is kept on board so that", "the next harbour can see that all", "debts were settled in good time."]  # fmt: skip


def printed(sheet):
    return pypdfium2.PdfDocument(pdf_of(sheet))[0].render(2, crop=(50, 660, 180, 70)).to_pil()


def saved(picture, kind, **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


NOTICE = printed(Sheet().write(*LINES))
PHOTO = Image.effect_noise((200, 150), 60).resize((800, 600))


def test_a_scan_is_read_and_cited_as_ocr(folder):
    note = "# Gate\n\nThe gate shows this notice.\n\n![The notice](gate.png)\n"
    files = {
        "gate.md": note,
        "gate.png": saved(NOTICE, "png"),
        "hours.pdf": saved(NOTICE, "pdf"),
    }
    files["notice.webp"] = saved(printed(Sheet().write(*LEFT)), "webp")
    assert folder.write(files).build().ok
    assert folder.titles() == ["Gate", "Hours", "Notice"]
    assert f"{' '.join(LINES)} ([p. 1 OCR L" in folder.text("concepts/hours.md")
    assert f"{' '.join(LEFT)} ([OCR L" in folder.text("concepts/notice.md")
    assert "ocr" in folder.text("concepts/notice.md").split("---")[1]
    assert "![The notice](../../raw/gate.png)" in folder.text("concepts/gate.md")
    assert folder.json("check")["ok"]


def test_columns_that_were_scanned_askew_and_upside_down_are_read_in_order():
    sheet = Sheet().write(*LEFT)
    sheet.y = 100
    scan = printed(sheet.write(*RIGHT, x=236)).rotate(181, expand=True, fillcolor="white")
    data = saved(NOTICE, "tiff", save_all=True, append_images=[scan])
    assert reading("image")(data).markdown.strip().split("\n\n")[1:] == [
        *("<!-- at: p. 1 OCR -->", " ".join(LINES)),
        *("<!-- at: p. 2 OCR -->", " ".join(LEFT), " ".join(RIGHT)),
    ]


def test_chinese_is_read():
    # The machine may have no Chinese font, so each stroke is drawn, on a grid from 0 to 8.
    strokes = {
        "三": "0181 1474 0888", "十": "0383 4048", "日": "1018 1070 7078 1474 1878",
        "王": "0080 1474 0888 4048", "工": "0181 4148 0888", "上": "4048 4373 0888",
        "山": "4048 0208 8288 0888", "中": "4048 0282 0205 8285 0585", "田": "0080 0008 8088 0888 0484 4048",
    }  # fmt: skip
    text, picture = (
        "十三日王工上山三十日王工上田中十日王工上山三日王工上田",
        Image.new("L", (900, 110), "white"),
    )
    for at, letter in enumerate(text):
        for stroke in strokes[letter].split():
            ends = [3 * int(n) + (40 if i % 2 else 30 + 31 * at) for i, n in enumerate(stroke)]
            ImageDraw.Draw(picture).line(ends, "black", 2)
    assert reading("image")(saved(picture, "png")).markdown.endswith(f"\n{text}\n")


def test_a_picture_with_a_few_words_is_no_page():
    result = reading("image")(saved(printed(Sheet().write("Harbour Cafe", size=30)), "png"))
    assert not result.markdown and "too little text" in result.why_empty


def test_without_the_extra_a_scan_names_it():
    with without("rapidocr"):
        assert "extra `ocr`" in reading("image")(saved(NOTICE, "png")).why_empty


def test_a_picture_that_a_note_left_out_embeds_is_no_source(folder):
    used = ["pay.png", "will.Png", "诊断证明书.png", "a_b & c.png", "board.png"]
    files = dict.fromkeys([*used, "scan.png"], saved(NOTICE, "png")) | {
        ".gitignore": "salary.md\ndiary/\n",
        "salary.md": "![[pay.png]] ![](<a\\_b &amp; c.png>)",
        "diary/2030/may.md": "![](../../will.Png)".encode("utf-16"),
        "diary/医院.md": "今天去医院检查，医生说要多休息几天。![[诊断证明书.png]]".encode("gbk"),
        "plan.canvas": '{"nodes": [{"type": "file", "file": "board.png"}]}',
    }
    scan = scan_sources(folder.write(files).project, ("raw",))
    assert set(scan.documents) == {"raw/scan.png"}


def test_a_picture_that_a_hidden_note_embeds_is_no_source(folder):
    notes = [".private/a.md", ".trash/.old/b.md", "diary/.drafts/c.md", "open/.d.md"]
    files = {note: f"![[{n}.png]]" for n, note in enumerate(notes)} | {
        **{f"{name}.png": saved(NOTICE, "png") for name in (*range(len(notes)), "scan")},
        ".gitignore": "diary/\nbuilt/\n",
        # What a build writes about a picture is no use of it.
        "built/meta/pages.json": "{}",
        **dict.fromkeys(["built/scan.md", ".wiki/scan.md"], "![](scan.png)"),
    }
    assert set(scan_sources(folder.write(files).project, ("raw",)).documents) == {"raw/scan.png"}


def test_only_pictures_of_text_that_stand_alone_are_sources(folder):
    text, photo = saved(NOTICE, "png"), saved(PHOTO, "jpeg")
    used = ["my shot (1).png", "图 二.png", "secret.png", "assets/a.png", "Pasted image 1.png"]
    files = dict.fromkeys([*used, "scan.png", "shot.png", "assets/wanted.png"], text) | {
        "a.md": "![[my shot (1).png|200]] and <img src='%E5%9B%BE%20%E4%BA%8C.png'> big-shot.png",
        "b.md": "---\nprivate: true\n---\n![](secret.png)",
        "photo.jpg": photo,
        "icon.png": saved(NOTICE.crop((40, 30, 104, 94)), "png"),
        "broken.png": text[:200],
    }
    (folder.write(files).root / ".wikiignore").write_text("!wanted.png\n")
    scan = scan_sources(folder.project, ("raw",))
    assert set(scan.documents) == {
        "raw/a.md",
        "raw/scan.png",
        "raw/shot.png",
        "raw/assets/wanted.png",
    }
    assert scan.attachments == {
        f"raw/{name}" for name in (*used, "photo.jpg", "icon.png", "broken.png")
    }
