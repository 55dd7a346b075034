"""One text, one workbook and one presentation, as LibreOffice saves them in each of its formats.

All that they hide begins with "Veiled", or is a red picture. LibreOffice is not needed for the
tests: `python -m tests.libreoffice` makes the files again, and they are kept in an archive.
"""

import base64
import io
import subprocess
import tempfile
import zipfile
from pathlib import Path

from PIL import Image

ARCHIVE = Path(__file__).with_suffix(".zip")
FORMATS = {"fodt": "doc docx docm dotx odt ott rtf", "fods": "xls xlsx xlsm ods", "fodp": "ppt pptx ppsx potx odp"}  # fmt: skip
_OASIS = dict(office="office", style="style", text="text", table="table", draw="drawing", fo="xsl-fo-compatible", svg="svg-compatible", presentation="presentation", number="datastyle")  # fmt: skip  # noqa: C408
_SPACES = {key: f"urn:oasis:names:tc:opendocument:xmlns:{name}:1.0" for key, name in _OASIS.items()}
_SPACES |= {
    "dc": "http://purl.org/dc/elements/1.1/",
    "xlink": "http://www.w3.org/1999/xlink",
    "officeooo": "http://openoffice.org/2009/office",
    "field": "urn:openoffice:names:experimental:ooo-ms-interop:xmlns:field:1.0",
}
_AUTHOR = "<dc:creator>VeiledAuthor</dc:creator>"
_COMMENT = f"{_AUTHOR}<text:p>VeiledComment</text:p>"
_STRUCK = 'style:text-line-through-style="solid" style:text-line-through-type="single"'
_HIDDEN = 'text:display="none"'


def saved(extension):
    with zipfile.ZipFile(ARCHIVE) as archive:
        return archive.read(f"sample.{extension}")


def style(name, family, properties, more="", kind="text"):
    return f'<style:style style:name="{name}" style:family="{family}" {more}><style:{kind}-properties {properties}/></style:style>'


def span(name, text):
    return f'<text:span text:style-name="{name}">{text}</text:span>'


def picture(colour, place='text:anchor-type="as-char"'):
    Image.new("RGB", (300, 200), colour).save(file := io.BytesIO(), "png")
    data = f"<office:binary-data>{base64.b64encode(file.getvalue()).decode()}</office:binary-data>"
    return f'<draw:frame {place} svg:width="3cm" svg:height="2cm"><draw:image>{data}</draw:image></draw:frame>'


def row(*cells, more=""):
    whole = (
        c
        if c.startswith("<table:")
        else f"<table:table-cell><text:p>{c}</text:p></table:table-cell>"
        for c in cells
    )
    return f"<table:table-row {more}>{''.join(whole)}</table:table-row>"


MARKED = f"Up to 10{span('Up', 6)} cells of CO{span('Down', 2)}, {span('Struck', 200)} 350 euros."


def flat(kind, styles, automatic, body, masters=""):
    automatic += style("Gone", "text", _HIDDEN) + style("Struck", "text", _STRUCK)
    automatic += style("Up", "text", 'style:text-position="super 58%"')
    automatic += style("Down", "text", 'style:text-position="sub 58%"')
    spaces = " ".join(f'xmlns:{key}="{name}"' for key, name in _SPACES.items())
    return (
        f'<?xml version="1.0" encoding="UTF-8"?><office:document {spaces} office:version="1.3" office:mimetype="application/vnd.oasis.opendocument.{kind}">'
        f"<office:styles>{styles}</office:styles><office:automatic-styles>{automatic}</office:automatic-styles>{masters}"
        f"<office:body><office:{kind}>{body}</office:{kind}></office:body></office:document>"
    )


def text():
    def note(name, words):
        return f'<text:note text:note-class="footnote" text:id="{name}"><text:note-body><text:p>{words}</text:p></text:note-body></text:note>'

    def box(state, label):
        return f'<text:p><field:fieldmark text:name="{label}" field:type="vnd.oasis.opendocument.field.FORMCHECKBOX"><field:param field:name="Checkbox_Checked" field:value="{state}"/></field:fieldmark> {label}</text:p>'

    floats = 'text:anchor-type="char" svg:x="2cm"'
    styles = style("Title", "paragraph", 'fo:font-size="28pt"')
    styles += style("Aside", "paragraph", _HIDDEN) + style("Quiet", "text", _HIDDEN)
    styles += '<text:outline-style style:name="Outline"><text:outline-level-style text:level="1" style:num-format="1"/><text:outline-level-style text:level="2" style:num-format="1" text:display-levels="2"/></text:outline-style>'
    for n in (1, 2):
        more = f'style:display-name="Heading {n}" style:default-outline-level="{n}"'
        styles += style(f"Heading_20_{n}", "paragraph", 'fo:font-weight="bold"', more)
    body = f"""
<text:tracked-changes><text:changed-region text:id="c1"><text:deletion><office:change-info>{_AUTHOR}<dc:date>2020-01-01T00:00:00</dc:date></office:change-info><text:p>VeiledDeletion</text:p></text:deletion></text:changed-region></text:tracked-changes>
<text:p text:style-name="Title">Kiln book</text:p>
<text:h text:style-name="Heading_20_1" text:outline-level="1">Firing</text:h><text:p>{MARKED}</text:p>
<text:h text:style-name="Heading_20_2" text:outline-level="2">Cones</text:h>
<text:p>Seen {span("Gone", "VeiledRun")}one {span("Quiet", "VeiledByStyle")}two <text:change text:change-id="c1"/>three<office:annotation>{_COMMENT}</office:annotation> 窑炉 ÿþ.{note("a", f"A note {span('Gone', 'VeiledInNote')}here.")}</text:p>
<text:p text:style-name="Aside">VeiledParagraph</text:p>
<text:p>See {span("Gone", picture("red") + note("b", "VeiledNote"))} the <text:a xlink:href="https://leaf.example/">shop</text:a>.</text:p>
<text:p>{picture("blue")}</text:p>{box("true", "Shellfish")}{box("false", "Peanuts")}
<table:table><table:table-column table:number-columns-repeated="2"/>{row("Glaze", "Cone")}{row("Celadon" + span("Gone", "VeiledInCell"), "10")}</table:table>
<text:p>Add 5 {span("Greek", "&#xF06D;")}g.</text:p><text:p>{picture("lime", floats)}</text:p><text:p>Beside.<draw:frame text:anchor-type="paragraph" svg:width="5cm" svg:x="8cm"><draw:text-box><text:p>In the box.</text:p></draw:text-box></draw:frame></text:p>"""
    greek = style("Greek", "text", 'fo:font-family="Symbol" style:font-charset="x-symbol"')
    return flat("text", styles, greek, body)


def workbook():
    def number(value, name):
        return f'<table:table-cell office:value-type="float" office:value="{value}" table:style-name="{name}"/>'

    styles = '<number:percentage-style style:name="P"><number:number number:decimal-places="1" number:min-integer-digits="1"/><number:text>%</number:text></number:percentage-style><number:number-style style:name="N"><number:text></number:text></number:number-style>'
    automatic = style("Old", "table-cell", _STRUCK) + style(
        "Away", "table", 'table:display="false"', kind="table"
    )
    automatic += style("Share", "table-cell", "", 'style:data-style-name="P"')
    automatic += style("Blank", "table-cell", "", 'style:data-style-name="N"')
    hidden = 'table:visibility="collapse"'
    green = f"<table:table-cell><office:annotation>{_COMMENT}</office:annotation><text:p>Green</text:p></table:table-cell>"
    black = '<table:table-cell table:style-name="Old"><text:p>Black</text:p></table:table-cell>'
    body = f"""
<table:table table:name="Teas"><table:table-column/><table:table-column {hidden}/><table:table-column table:number-columns-repeated="2"/>
{row("Tea", "VeiledColumn", "Share", "Note")}{row(green, "VeiledColumn", number(0.125, "Share"), MARKED)}
{row("VeiledRow", more=hidden)}{row(black, "", number(777, "Blank"), "Dry")}</table:table>
<table:table table:name="VeiledName" table:style-name="Away">{row("VeiledSheet")}</table:table>
<table:table table:name="Stock"><table:table-column table:number-columns-repeated="2"/>{row("Tin", "Shelf")}{row("Oolong", "top")}
{row("Sencha", "low", more='table:visibility="filter"')}{row("VeiledRow", "top", more=hidden)}{row("Assam", "top")}</table:table>
<table:database-ranges><table:database-range table:name="__Anonymous_Sheet_DB__2" table:target-range-address="Stock.A1:Stock.B5" table:display-filter-buttons="true">
<table:filter><table:filter-condition table:field-number="1" table:value="top" table:operator="="/></table:filter></table:database-range></table:database-ranges>"""
    return flat("spreadsheet", styles, automatic, body)


def presentation():
    def frame(words, top, role="", left=2, more=""):
        more += f' presentation:class="{role}" presentation:style-name="Own"' * bool(role)
        return f'<draw:frame {more} svg:x="{left}cm" svg:y="{top}cm" svg:width="15cm" svg:height="2cm"><draw:text-box><text:p>{words}</text:p></draw:text-box></draw:frame>'

    def slide(*shapes, more=""):
        return f'<draw:page draw:master-page-name="Default" {more}>{"".join(shapes)}</draw:page>'

    def notes(words):
        return f"<presentation:notes>{frame(words, 9, 'notes')}</presentation:notes>"

    automatic = style("Own", "presentation", "")
    automatic += style(
        "Away", "drawing-page", 'presentation:visibility="hidden"', kind="drawing-page"
    )
    automatic += '<style:page-layout style:name="Page"><style:page-layout-properties fo:page-width="28cm" fo:page-height="21cm"/></style:page-layout>'
    masters = '<office:master-styles><style:master-page style:name="Default" style:page-layout-name="Page"/></office:master-styles>'
    low = 'svg:x="1cm" svg:y="14cm"'
    body = [
        slide(frame("A tea shop", 1, "title"), frame("The first year", 5, "subtitle")),
        slide(
            frame("VeiledSlide", 1, "title"),
            picture("red", low),
            notes("VeiledSlideNotes"),
            more='draw:style-name="Away"',
        ),
        slide(),
        slide(
            frame("Buying", 1, "title"),
            frame(MARKED, 5, "outline"),
            frame("VeiledOffSlide", 8, left=40),
            picture("blue", low),
            f"<officeooo:annotation>{_COMMENT}</officeooo:annotation>",
            notes("VeiledNotes"),
        ),
    ]
    return flat("presentation", "", automatic, "".join(body), masters)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as name,
        zipfile.ZipFile(ARCHIVE, "w", zipfile.ZIP_LZMA) as kept,
    ):
        office = [
            "soffice",
            f"-env:UserInstallation={Path(name, 'profile').as_uri()}",
            "--headless",
        ]
        for source, content in {"fodt": text(), "fods": workbook(), "fodp": presentation()}.items():
            Path(name, f"sample.{source}").write_text(content, "utf-8")
            for extension in FORMATS[source].split():
                subprocess.run(
                    [*office, "--convert-to", extension, f"sample.{source}"], cwd=name, check=True
                )
                kept.write(Path(name, f"sample.{extension}"), f"sample.{extension}")
