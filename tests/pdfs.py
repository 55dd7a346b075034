"""A small writer of PDFs. It embeds no fonts, so that it needs none."""

import random
import textwrap
import zlib

WIDTH, HEIGHT, LEFT, TOP, BOTTOM = 595, 842, 72, 100, 760
FONTS = {"plain": "Helvetica", "bold": "Helvetica-Bold", "mono": "Courier"}
_WORDS = """harbour tide pilot anchor cargo ferry lantern channel berth crane signal rope keel ledger
    winter morning inspects records carries guides weighs repairs the every each a old narrow"""


class Sheet:
    """A page. `y` is a baseline's distance from the top."""

    def __init__(self, rotate=0):
        self.commands, self.links, self.wide = [], [], set()
        self.y, self.rotate = TOP, rotate

    def put(self, x, y, *runs, size=10, font="plain", angle=0, hidden=False):
        """A run is text, `(text, font)`, or `(text, "raised")`. The font "unmapped" has no map."""
        turn = {0: "1 0 0 1", 45: ".707 .707 -.707 .707", 90: "0 1 -1 0"}[angle]
        shown = []
        for run in runs:
            text, style = (run, font) if isinstance(run, str) else run
            if rise := {"raised": 0.4, "lowered": -0.2}.get(style):
                shown.append(f"/plain {size * 0.7} Tf {size * rise} Ts ({text}) Tj 0 Ts")
            elif style == "unmapped":
                codes = "".join(f"{ord(letter) - 29:04x}" for letter in text)
                shown.append(f"/unmapped {size} Tf <{codes}> Tj")
            elif len(encoded := text.encode("cp1252", "ignore")) == len(text):
                shown.append(f"/{style} {size} Tf <{encoded.hex()}> Tj")
            else:
                self.wide.update(text)
                shown.append(f"/wide {size} Tf <{text.encode('utf-16-be').hex()}> Tj")
        start = f"BT {3 * hidden} Tr {turn} {x} {HEIGHT - y} Tm"
        self.commands.append(f"{start} {' '.join(shown)} ET")
        return self

    def write(self, *lines, x=LEFT, size=10, font="plain", hidden=False):
        """A block below the last. A line is text, or a list of runs."""
        for line in lines:
            runs = [line] if isinstance(line, str) else line
            self.put(x, self.y, *runs, size=size, font=font, hidden=hidden)
            self.y += 1.3 * size
        self.y += 8
        return self

    def heading(self, *lines, size=14):
        self.y += 8
        return self.write(*lines, size=size, font="bold")

    def paragraph(self, text, letters=95, **style):
        return self.write(*wrapped(text, letters), **style)

    def row(self, *cells, font="plain", width=130):
        """A cell's lines are separated by line feeds."""
        for column, cell in enumerate(cells):
            for number, line in enumerate(cell.splitlines()):
                self.put(LEFT + width * column, self.y + 12 * number, line, font=font)
        self.y += 6 + 12 * max(len(cell.splitlines()) for cell in cells)
        return self

    def in_layer(self, name):
        """A viewer shows the layer "on", and not the layer "off"."""
        self.commands.append(f"/OC /{name} BDC")
        return self

    def end_layer(self):
        self.commands.append("EMC")
        return self

    def picture(self):
        """Over the whole page."""
        image = "BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID c0> EI"
        self.commands.append(f"q {WIDTH} 0 0 {HEIGHT} 0 0 cm {image} Q")
        return self

    def draw(self, left, top, width, height, shades="00ff", clip=None):
        """A picture of two shades, side by side. `clip` is the width that is shown."""
        place = f"{left} {HEIGHT - top - height}"
        image = f"BI /W 2 /H 1 /BPC 8 /CS /G /F /AHx ID {shades}> EI"
        crop = f"{place} {clip or width} {height} re W n"
        self.commands.append(f"q {crop} {width} 0 0 {height} {place} cm {image} Q")
        return self

    def field(self, x, y, value, flags=0):
        """A text field, or a tick box if the value is true or false."""
        state = "/Yes" if value else "/Off"
        is_box = isinstance(value, bool)
        kind = f"/Btn/V{state}/AS{state}/AP<</N<</Yes<<>>>>>>" if is_box else f"/Tx/V{_text(value)}"
        box = f"{x} {HEIGHT - y - 2} {x + (10 if is_box else 120)} {HEIGHT - y + 10}"
        self.links.append(f"<</Subtype/Widget/T({x} {y})/F {flags}/Rect[{box}]/FT{kind}>>")
        return self

    def link(self, left, right, y, address):
        box = f"{left} {HEIGHT - y - 2} {right} {HEIGHT - y + 9}"
        self.links.append(f"<</Subtype/Link/Rect[{box}]/A<</S/URI/URI({address})>>>>")
        return self


def wrapped(text, letters=95):
    if text.isascii() or " " in text[:40]:
        return textwrap.wrap(text, letters, break_on_hyphens=False)
    return textwrap.wrap(text, letters * 45 // 95)


def pdf_of(*sheets, title="", outline=(), locked=False):
    """`outline` has `(title, page number, children)`. A locked file opens with no password at all."""
    objects = [b"", b""]

    def add(body):
        objects.append(body.encode() if isinstance(body, str) else body)
        return f"{len(objects)} 0 R"

    def stream(text):
        packed = zlib.compress(text.encode())
        return add(
            b"<</Length %d/Filter/FlateDecode>>stream\n%b\nendstream" % (len(packed), packed)
        )

    def bookmarks(entries):
        following = ""
        for name, page, children in reversed(entries):
            target = f"/Title{_text(name)}/Dest[{pages[page - 1]}/Fit]"
            following = f"/Next {add(f'<<{target}{bookmarks(children)}{following}>>')}"
        return following.replace("/Next", "/First")

    unicode_map = stream(_unicode_map(sorted({c for sheet in sheets for c in sheet.wide})))
    fonts = {
        key: f"<</Type/Font/Subtype/Type1/BaseFont/{name}/Encoding/WinAnsiEncoding>>"
        for key, name in FONTS.items()
    } | {"wide": _composite_font(f"/ToUnicode {unicode_map}"), "unmapped": _composite_font("")}
    named = "".join(f"/{key} {add(font)}" for key, font in fonts.items())
    on, off = add("<</Type/OCG/Name(Questions)>>"), add("<</Type/OCG/Name(Answers)>>")
    layers = f"/OCProperties<</OCGs[{on} {off}]/D<</OFF[{off}]>>>>"
    resources = add(f"<</Font<<{named}>>/Properties<</on {on}/off {off}>>>>")
    pages = []
    for sheet in sheets:
        # A turned page is drawn on its side, so that it is upright when shown.
        box, turn = (
            (f"{HEIGHT} {WIDTH}", f"0 1 -1 0 {HEIGHT} 0 cm ")
            if sheet.rotate
            else (f"{WIDTH} {HEIGHT}", "")
        )
        content = stream(turn + "\n".join(sheet.commands))
        geometry = (
            f"/MediaBox[0 0 {box}]/Rotate {sheet.rotate}/Annots[{' '.join(map(add, sheet.links))}]"
        )
        pages.append(
            add(f"<</Type/Page/Parent 2 0 R{geometry}/Resources {resources}/Contents {content}>>")
        )
    objects[0] = (
        f"<</Type/Catalog/Pages 2 0 R{layers}/AcroForm<</Fields[]>>/Outlines {add(f'<<{bookmarks(outline)}>>')}>>".encode()
    )
    objects[1] = f"<</Type/Pages/Count {len(pages)}/Kids[{' '.join(pages)}]>>".encode()
    trailer = f"/Root 1 0 R/Info {add(f'<</Title{_text(title)}>>')}"
    if locked:
        lock = add(f"<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>")
        trailer += f"/Encrypt {lock}/ID[<00><00>]"
    return _file(objects, trailer)


def typeset(blocks, header="", title=""):
    """Flows blocks over pages with a running header and page numbers.

    A block is a paragraph, or a heading as in Markdown: "# Title", "## Section".
    """
    sheets = [Sheet()]
    for block in blocks:
        level = len(block) - len(block.lstrip("#"))
        lines = [block[level:].strip()] if level else wrapped(block)
        size, font = (max(12, 24 - 4 * level), "bold") if level else (10, "plain")
        sheets[-1].y += 8 * bool(level)
        for line in lines:
            if sheets[-1].y > BOTTOM - 50 * bool(level):
                sheets.append(Sheet())
            sheets[-1].put(LEFT, sheets[-1].y, line, size=size, font=font)
            sheets[-1].y += 1.3 * size
        sheets[-1].y += 8
    for number, sheet in enumerate(sheets, 1):
        sheet.put(LEFT, 45, header, size=9).put(WIDTH / 2, 805, str(number), size=9)
    return pdf_of(*sheets, title=title)


def manual(pages):
    """Exactly so many full pages of sections, with a running header and page numbers."""
    sheets = []
    for number in range(1, pages + 1):
        sheet = Sheet().put(LEFT, 45, "Harbour Handbook", size=9)
        if number == 1:
            sheet.heading("The Harbour Handbook", size=22)
        sheet.heading(f"{number} {prose(number, 1)[:30].rpartition(' ')[0]}")
        while sheet.y < BOTTOM - 70:
            sheet.paragraph(prose(f"{number} {sheet.y}", 5))
        sheets.append(sheet.put(WIDTH / 2, 805, f"Page {number} of {pages}", size=9))
    return pdf_of(*sheets)


def prose(seed, sentences=3):
    chance = random.Random(seed)
    made = (" ".join(chance.choices(_WORDS.split(), k=13)) for _ in range(sentences))
    return " ".join(f"{sentence.capitalize()}." for sentence in made)


def _text(text):
    return f"<feff{text.encode('utf-16-be').hex()}>"


def _composite_font(extra):
    system = "/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>"
    described = "/FontDescriptor<</FontName/Wide/Flags 4/Ascent 880/Descent -120/FontBBox[0 -120 1000 880]>>"
    glyphs = (
        f"<</Type/Font/Subtype/CIDFontType2/BaseFont/Wide{system}{described}/DW 1000/W[0 127 500]>>"
    )
    return f"<</Type/Font/Subtype/Type0/BaseFont/Wide/Encoding/Identity-H/DescendantFonts[{glyphs}]{extra}>>"


def _unicode_map(characters):
    pairs = "".join(f"1 beginbfchar <{ord(c):04x}> <{ord(c):04x}> endbfchar\n" for c in characters)
    return f"begincmap 1 begincodespacerange <0000> <ffff> endcodespacerange\n{pairs}endcmap"


def _file(objects, trailer):
    data, table = bytearray(b"%PDF-1.4\n"), "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(data):010} 00000 n \n"
        data += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    count = len(objects) + 1
    end = f"xref\n0 {count}\n{table}trailer\n<</Size {count}{trailer}>>\nstartxref\n{len(data)}\n%%EOF\n"
    return bytes(data) + end.encode()
