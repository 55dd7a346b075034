"""Web pages: the article and nothing else, as Markdown that says the same."""

import base64
import html
import io
import re
from email.message import EmailMessage

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from markdown_it import MarkdownIt
from PIL import Image

from tests import web_pages as pages
from tests.hiding_places import reading
from tests.web_pages import CHINESE, MENU, STORY
from wiki_build.ingest.converters.interface import Findings, figure_address
from wiki_build.ingest.converters.loading import converted
from wiki_build.ingest.converters.web import convert_html
from wiki_build.ingest.decode import NotTextError
from wiki_build.ingest.parsing.metadata import read_metadata
from wiki_build.ingest.parsing.reader import read_document

convert = reading("html")
RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def body(page):
    text = convert(page if isinstance(page, bytes) else page.encode()).markdown
    return "\n".join(text.split("\n")[read_metadata(text)[1] :]).strip()


def fields(page):
    return read_metadata(convert(page.encode()).markdown)[0]


def shown(markdown):
    return "".join(etree.HTML(f"<div>{RENDERER.render(markdown)}</div>").itertext())


@pytest.mark.parametrize(
    ("name", "title", "kept"),
    [
        ("BLOG", "Storing tea", [STORY, "Posted in March.", "> A pinch", "## Cookies", "(https://leaf.example/tins/)"]),
        ("NEWS", "Tea prices rise", [STORY, "A dry spring", "![A field](https://img.example/a.jpg)", "Picking in April."]),
        ("OLD", "Storing tea", [f"{STORY}\n\nBuy little."]),
        ("WIKIPEDIA", "Oolong", [f"{STORY}[^1]", "| Origin | Fujian |", "It is $x^{2}$ old.", "[^1]: A tea book, p. 3."]),
        ("WECHAT", "茶叶怎么保存", [CHINESE, "```python\nif dry:\n  keep()\n```"]),
        ("MANUAL", "Tins", ["# Tins\n", "(lids.html#s-seal)", "## Navigation\n\nWalk", "## Comments\n\nWrite", "> **Warning**\n>\n> Lids rust."]),
        ("NOTION", "Glazes", ["| Tags | clay, fire |", "## Mixing\n\n- Weigh\n\n- Sieve", "- [x] Test a tile", "> Wear a mask."]),
    ],
)  # fmt: skip
def test_the_article_is_kept_and_the_site_is_not(name, title, kept):
    page = getattr(pages, name)
    text = body(page)
    assert fields(page).title == title
    assert [piece for piece in kept if piece not in text] == []
    assert re.findall(r".*(?:SITE|Previous|Leaf Notes|might also).*", text) == []


@pytest.mark.parametrize(
    "page",
    [
        "ALPHA",
        "<title>T</title><main><p>ALPHA</main>",
        "<p>ALPHA</p></body></html><p>BETA",
        "<header><h1>ALPHA</h1><p>BETA</p></header><p>GAMMA</p><aside>DELTA</aside><footer>OMEGA</footer>",
        f"<p>ALPHA</p><main>{STORY}</main><div>BETA</div>",
        f"<nav>{MENU}</nav><article><header><h2><a href='a'>ALPHA</a></h2></header>BETA</article><article><h2>GAMMA</h2>DELTA</article>",
        f"<nav>{MENU}</nav><article>ALPHA</article><div><p>BETA {STORY}</p></div>",
        f"<nav>{MENU}</nav><h1>ALPHA</h1><p>BETA</p><main>{STORY}</main>",
        f"<nav>{MENU}<p>ALPHA {STORY}",
        f"<nav>{MENU}</nav><form><div class='sidebar'>ALPHA {STORY} <a href='a'>BETA</a></div></form>",
        f"<nav>{MENU}</nav><div class='comments'>ALPHA {STORY}</div>",
        f"<p>{STORY}<div id='recommendations'>ALPHA, as <a href='a'>BETA</a> has it.</div><div id='comments'>GAMMA</div>",
        f"<p>{STORY}<h2>See also</h2><ul><li><a href='a'>ALPHA</a><li><a href='b'>BETA</a><li><a href='c'>GAMMA</a></ul>",
        f"<nav>{MENU}</nav><div><h1>T</h1><div id='a'><h2>A</h2><p>{STORY}<p>{STORY}</div><div id='navigation'><h2>Navigation</h2><p>ALPHA <a href='a'>BETA</a></div><div id='comments'><h2>Comments</h2><p>GAMMA</div></div>",
        f"<nav>{MENU}</nav><div><p>{STORY}<div><img src='a.png'>© ALPHA 2030</div><p>BETA {STORY}</div>",
        "<p>The stages:</p><ul><li><a href='#a'>ALPHA</a><li><a href='#b'>BETA</a></ul>",
        f"<p>Wait.</p><script></script><div hidden><p>ALPHA {STORY}</p></div>",
        f"<div id='app'></div><noscript><p>ALPHA {STORY}</p></noscript>",
        "<div role='tabpanel'>ALPHA</div><div role='tabpanel' hidden>BETA</div><details><summary>GAMMA</summary>DELTA</details>",
        "<h3><button>ALPHA</button></h3><p>Press <button>BETA</button>.<embed src='a'>GAMMA",
        "<table>ALPHA<tr><td>BETA<td>b<tr><form><td>GAMMA</form><td>d</table><ul>DELTA<li>a</li>OMEGA</ul>",
        "<div>" * 1500 + "ALPHA" + "</div>" * 1500 + "BETA",
        "<p>" + "a<wbr>" * 3000 + " ALPHA\x0c&#1;",
    ],
    ids=lambda page: page[-40:],
)  # fmt: skip
def test_no_text_of_the_article_is_lost(page):
    words = r"ALPHA|BETA|GAMMA|DELTA|OMEGA"
    assert re.findall(words, body(page)) == re.findall(words, page)


def test_a_page_too_long_to_search_keeps_its_article():
    parts = "".join(f"<div class='p{n}'>{'Dry the leaves. ' * 22_000}</div>" for n in range(3))
    page = f"<nav>{MENU}</nav><div><h1>Tea</h1></div><main></main>{parts}"
    assert body(page).count("Dry the leaves.") == 66_000


def test_doubtful_text_is_reported_and_a_menu_is_not():
    side = "Our shop by the harbour has sold loose leaves, tins and pots since the spring, and it now opens on Sundays too."
    page = f"<nav>{MENU * 9}</nav><div class='a1'>{side}</div><main><h1>Tea</h1><p>{STORY}</main>"
    copy = converted("html", page.encode())
    assert "harbour" not in copy.text and copy.warnings[0].startswith("lost 22 words")
    assert converted("html", page.replace(side, "").encode()).warnings == ()
    assert converted("html", b'<pre>&lt;div class="note"&gt;Dry&lt;/div&gt;</pre>').warnings == ()
    assert "comments" in convert(pages.BLOG.encode()).warnings[0]


@pytest.mark.parametrize(
    ("page", "markdown"),
    [
        ("<b>a </b><b>b <i>c</i></b>, <code>x<b>y</b></code> H<sub>2</sub>O <s>no</s>", "**a** **b *c***, `xy` H<sub>2</sub>O ~~no~~"),
        ("<b>注意：</b>先洗\n茶", "<strong>注意：</strong>先洗茶"),
        ("Look!<a href='a b(1).html'>here</a> <a href='javascript:go()'>go</a>", "Look\\![here](a%20b%281%29.html) go"),
        ("a<br>- b<br><br>1. c", "a  \n\\- b\n\n1\\. c"),
        ("<p>* [[x]] %%y%% $z$ #tag &lt;T&gt; ^id", "\\* \\[\\[x\\]\\] \\%%y\\%% \\$z$ #tag \\<T> \\^id"),
        ("<ol start=9><li>a<li><p>b<pre>c</pre><ul><li>d</ul></ol>", "9. a\n10. b\n    ```\n    c\n    ```\n    - d"),
        (f"<h2>Tea<div>{STORY}</div>", f"## Tea\n\n{STORY}"),
        ("<ul><li>a</li><ul><li>b</li></ul></ul>", "- a\n  - b"),
        ("<dl><dt>Cone<dd><p>A measure.<p>Of heat.</dl>", "**Cone**  \nA measure.\n\nOf heat."),
        ("<img src='data:image/png;base64,AA' alt='A pot'><img src='t.gif' width=1>", "A pot"),
        ("<div class='note'><p>Dry it.</div>", "> **Note**\n>\n> Dry it."),
        ("<div class='tip'><table><tr><td rowspan=2><img src='t.png'><th>Tip<tr><td>Dry it.</table></div>", "> Tip\n>\n> Dry it."),
        ("<div class='highlight-c'><pre><span class='linenos'>1</span>a\n<span class='linenos'>2</span> <span class='comment'>```</span></pre></div>", "````c\na\n ```\n````"),
        ("<table><tr><td class='gutter'><pre>1\n2</pre><td><pre><code class='language-js'><div>a</div><div>b</div></code></pre></table>", "```js\na\nb\n```"),
        ("<table><tr><td class='blob-num'>1<td class='blob-code'>a<tr><td class='blob-num'>2<td class='blob-code'> b</table>", "```\na\n b\n```"),
        ("<table><tr><td>Tea<td>Price<tr><td>Oolong<td>7</table>", "| Tea | Price |\n| --- | --- |\n| Oolong | 7 |"),
        ("<table><tr><td>Oolong<td>7<tr><td>Sencha<td>-9</table>", "|  |  |\n| --- | --- |\n| Oolong | 7 |\n| Sencha | -9 |"),
        (
            "<table><caption>Prices</caption><tr><th rowspan=2>Tea<th colspan=2>Price<tr><th>kg<th>g<tr><td rowspan=2>a|b<td>7<td><ul><li>x<li>y</ul><tr><td colspan=2><pre>p|q</pre></table>",
            "Prices\n\n| Tea | Price / kg | Price / g |\n| --- | --- | --- |\n| a\\|b | 7 | • x<br>• y |\n| a\\|b | `p\\|q` | `p\\|q` |",
        ),
        ("<table><tr><td>Oolong<td>4.3<tr><td>1. Sencha<td>5.0</table>", "|  |  |\n| --- | --- |\n| Oolong | 4.3 |\n| 1. Sencha | 5.0 |"),
        ("<p>4.3 kg of <b>green_tea 2.0</b><pre>4\\.3</pre>", "4.3 kg of **green_tea 2.0**\n\n```\n4\\.3\n```"),
        ("<table><tr><td><h2>Tea</h2>Dry.<td>Cool.</table>", "## Tea\n\nDry.\n\nCool."),
        ("<span class='katex'><math><semantics><mi>x</mi><annotation encoding='application/x-tex'>a&lt;b_1</annotation></semantics></math><span>ab1</span></span>", "$a< b_1$"),
        ("<math display='block'><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math>", "$$\\frac{1}{x^{2}}$$"),
        ("<span class='MathJax'>x2</span><script type='math/tex'>x^2</script> <span class='math'>\\(y_1\\)</span>", "$x^2$ $y_1$"),
        ("<p>Dry<a href='#n' id='r'>1</a>: so.<dl><dt id='n'><a href='#r'>1</a><dd><p>Very.<p>Truly.</dl>", "Dry[^1]\\: so.\n\n[^1]: Very.\n\n    Truly."),
        ("<p>Step <a href='#s'>2</a> or <a href='#gone'>3</a>.<p id='s'>Pour.", 'Step [2](#s) or 3.\n\n<a id="s"></a>\n\nPour.'),
    ],
)  # fmt: skip
def test_markup(page, markdown):
    assert body(page) == markdown


def test_a_long_table_is_several_under_one_header():
    rows = "".join(f"<tr><td>Tea number {n}<td>{n}" for n in range(400))
    text = body(f"<table><tr><th>Tea<th>Price{rows}</table>")
    assert text.count("| Tea | Price |") > 1 and text.count("Tea number") == 400


@pytest.mark.parametrize(
    ("head", "title"),
    [
        ("<title>Tea - a history</title>", "Tea - a history"),
        ("<title>Tea - a history | Leaf</title>", "Tea - a history"),
        ("<title>茶叶怎么保存_生活_茶网</title>", "茶叶怎么保存"),
        ("<title>Leaf - Tea</title><meta property='og:site_name' content='Leaf'>", "Tea"),
        (f"<title>Tea - Leaf</title><nav>{MENU}</nav>", "Tea"),
        ("<title>Leaf</title><header><h1>Leaf</h1></header><main><h1>Tea</h1>", "Tea"),
        ("<title>Types (Leaf manual)</title><h3>2.3 Types</h3>", "2.3 Types"),
        ("<title>Untitled Document</title>", ""),
    ],
)
def test_title(head, title):
    assert fields(f"{head}<p>{STORY}").title == title


def test_description_and_keywords():
    said = fields(pages.BLOG)
    assert (said.description, said.tags) == ("How long tea keeps.", ("tea", "storage"))


@pytest.mark.parametrize(
    ("declaration", "text", "encoding"),
    [
        ("<meta charset='gb2312'>", "朱镕基", "gbk"),
        ("<meta http-equiv='Content-Type' content='text/html; charset=Shift_JIS'>", "緑茶です", "cp932"),
        ("<?xml version='1.0' encoding='windows-1251'?>", "Зелёный чай", "cp1251"),
        ("<!-- <meta charset='koi8-r'> --><meta charset='iso-8859-1'>", "“Thé”", "cp1252"),
        ("<meta charset='gb2312'>", CHINESE, "utf-8"),
        ("<meta charset='utf-8'>", CHINESE, "gbk"),
        ("<meta charset='utf-8'>", CHINESE, "utf-16"),
        ("<meta charset='rot13'>", "Thé vert", "utf-8-sig"),
        ("", "Thé vert", "cp1252"),
    ],
)  # fmt: skip
def test_encodings(declaration, text, encoding):
    assert body(f"{declaration}<p>{text}".encode(encoding)) == text


@pytest.mark.parametrize(
    ("origin", "addresses"),
    [
        ("", ["b.html", "/c", "https://l.example/x/a#top"]),
        ("<link rel='canonical' href='https://l.example/x/a'>", ["b.html", "https://l.example/c", "#top"]),
        ("<base href='https://l.example/y/'>", ["https://l.example/y/b.html", "https://l.example/c", "https://l.example/x/a#top"]),
        ("<!-- saved from url=(0021)https://l.example/x/a -->\n", ["https://l.example/x/b.html", "https://l.example/c", "#top"]),
    ],
)  # fmt: skip
def test_links_are_absolute_where_the_page_says_where_it_came_from(origin, addresses):
    links = "<a href='b.html'>b</a> and <a href='/c'>c</a> and <a href='https://l.example/x/a#top'>this</a>"
    text = body(f"{origin}<p id='top'>Read {links} <img src='./A page_files/p.png'>")
    assert re.findall(r"\]\((.*?)\)", text) == [*addresses, "./A%20page_files/p.png"]


@pytest.mark.parametrize(
    ("page", "why"),
    [
        ("<title>App</title><div id='root'></div><noscript>Turn scripts on.</noscript><script src='a.js'></script>", "scripts"),
        ("<div id='root'>Loading…</div><script src='a.js'></script>", "scripts"),
        (f"<nav>{MENU * 5}</nav><div id='root'></div><script src='a.js'></script>", "scripts"),
        ("<meta http-equiv='Refresh' content='0; url=b.html'>", "redirects"),
        ("<frameset><frame src='a.html'></frameset>", "frames"),
        (f"<h1>Index</h1><nav>{MENU * 5}</nav>", "navigation"),
        ("<!-- -->", "no text"),
    ],
    ids=range(7),
)  # fmt: skip
def test_a_page_without_an_article_says_why(page, why):
    result = convert(page.encode())
    assert not result.markdown and why in result.why_empty


@pytest.mark.parametrize("opening", ["<div>" * 5000, "<blockquote>" * 60, "<ul><li>" * 60], ids=len)
def test_deep_nesting_is_flattened(opening):
    blocks = read_document(body(f"<p>Before</p>{opening}Within"), "copy").blocks
    assert [block.text.split()[-1] for block in blocks] == ["Before", "Within"]


def test_the_deepest_nesting_is_read_back():
    assert "Within" in read_document(body("<ul><li>a" * 40 + " Within"), "copy").blocks[0].text


def test_a_confluence_export_keeps_its_hierarchy_and_links(folder):
    crumbs = [("Studio", "index.html"), ("Kilns", "Kilns_1.html")]
    care = """<div class="toc-macro"><ul><li><a href="#Kilncare-Shelves">SITE</a></ul></div><p>Sweep the kiln after each firing.</p>
<div class="code panel pdl"><div class="codeContent"><pre class="syntaxhighlighter-pre" data-syntaxhighlighter-params="brush: python; gutter: false">fire(6)</pre></div></div>
<h1 id="Kilncare-Shelves">Shelves</h1><div class="confluence-information-macro confluence-information-macro-warning"><span class="aui-icon"></span>
<div class="confluence-information-macro-body"><p>They stay hot for a day.</p></div></div>"""
    page = pages.confluence("Kiln care", crumbs, care)
    assert convert(page.encode()) == convert(page.replace("09:15", "17:40").encode())
    kilns = '<p>We own two. Mind <a href="Kiln-care_7.html#Kilncare-Shelves">the shelves</a>.</p>'
    files = {"Kiln-care_7.html": page, "Kilns_1.html": pages.confluence("Kilns", crumbs[:1], kilns)}
    folder.write(files | {"attachments/7/8.pdf": b"", "w.html": pages.WIKIPEDIA}).build()

    assert folder.titles() == ["Kiln care", "Kilns", "Oolong"]
    assert folder.fields("concepts/kiln-care.md")["category"] == "Studio / Kilns"
    text = folder.text("concepts/kiln-care.md")
    for piece in ("```python\nfire(6)", "> **Warning**", "Parent page: [Kilns](kilns.md)", "[plan.pdf](../../raw/attachments/7/8.pdf)"):  # fmt: skip
        assert piece in text
    assert not re.search("SITE|<a id|application/pdf|Confluence", text)
    assert "[the shelves](kiln-care.md#shelves)" in folder.text("concepts/kilns.md")
    assert folder.json("check")["ok"]
    assert not folder.differences()


SIGNS = st.sampled_from([*"*_`[]()<>!#|\\&~-+=:.茶： a1", "[[", "%%", "1. ", "&amp;", "<b>", "---"])
INLINE = ["b", "i", "s", "sup", "code", "span", "a href='u'"]
TAGS = [*INLINE, "p", "div", "h2", "ul", "ol", "li", "dl", "dt", "dd", "blockquote", "pre", "br"]
TAGS += ["table", "tr", "td", "th", "caption"]


def markup_of(tags):
    opening = st.sampled_from(tags).map("<{}>".format)
    return opening | st.sampled_from(tags).map(lambda tag: f"</{tag.split()[0]}>")


@settings(max_examples=200)
@given(st.lists(markup_of(INLINE) | SIGNS.map(html.escape), max_size=14).map("".join))
def test_text_stays_text(source):
    written = "".join(etree.HTML(f"<p>{source}").itertext())
    assert "".join(shown(body(f"<p>{source}")).split()) == "".join(written.split())


@settings(max_examples=200)
@given(st.lists(markup_of(TAGS) | st.just("word"), max_size=40))
def test_any_markup_keeps_every_word(pieces):
    source = "".join(f" w{i}x " if piece == "word" else piece for i, piece in enumerate(pieces))
    # A block's text leaves out what is struck, but the copy must hold it.
    copy = re.sub("~~|</?del>", "", body(source))
    text = " ".join(block.text for block in read_document(copy, "copy").blocks)
    assert set(re.findall(r"w\d+x", text)) == set(re.findall(r"w\d+x", source))


def test_damaged_utf8_is_not_read_by_a_stale_declaration():
    with pytest.raises(NotTextError, match="damaged"):
        convert(f"<meta charset='windows-1251'><p>{'茶' * 20}".encode() + b"\xe8")


def test_comments_go_from_under_a_short_article():
    text = "Brewing water should be soft, but not too soft, or else the coffee will taste sour."
    page = f"<main><article><h1>Water</h1><p>{text}</article><div id=comments><p>Spam</div></main>"
    assert text in body(page) and "Spam" not in body(page)


def picture(colour, width=60):
    Image.new("RGB", (width, width), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_only_a_shown_picture_inside_the_page_is_a_figure():
    shown, hidden, icon = (
        f"src='data:image/png;base64,{base64.b64encode(each).decode()}'"
        for each in (picture("red"), picture("blue"), picture("green", 16))
    )
    result = convert(
        f"<p>A pot. <img {shown} alt=Pot><img {icon}><p hidden><img {hidden}>".encode()
    )
    assert result.figures == {(address := figure_address(picture("red"), "png")): picture("red")}
    assert result.markdown == f"A pot. ![Pot]({address})\n"


@pytest.mark.parametrize(
    ("page", "why"),
    [
        ("<p>Sign in to continue</p><form><label>Email <input></label><button>Next</button></form>", "sign in"),
        (f"<title>登录</title><nav>{MENU}</nav><p>请输入密码。<input type=password>", "sign in"),
        ("<p>Workspace name: The studio</p><ul><li><a href='Glazes%201a.html'>Glazes 1a.html</a>", "index"),
        ("<h1>Studio</h1><ul>" + "<li><a href='Kilns_1.html'>Kilns</a>" * 3, "index"),
    ],
    ids=range(4),
)  # fmt: skip
def test_a_page_with_no_content_of_its_own_is_skipped(page, why):
    result = convert(page.encode())
    assert not result.markdown and why in result.why_empty


@pytest.mark.parametrize(
    ("page", "markdown"),
    [
        ("<ul><li hidden>Old<li>New</ul><p>After", "- New\n\nAfter"),
        ("<ul><li><input type=checkbox checked> Milk<li><input type=checkbox>Egg</ul>", "- [x] Milk\n- [ ] Egg"),
        ("<p><input type=radio checked>Yes <input type=radio>No", "☑ Yes ☐ No"),
        (f"<h1>How to sign in</h1><p>{STORY}<form><input></form>", f"# How to sign in\n\n{STORY}"),
        ("<p>One<wiki-raw markdown='Two'></wiki-raw>", "One"),
        (f"<title>Tea</title><div><h1>Tea</h1></div><div><h1>Tea</h1></div><p>{STORY}", f"# Tea\n\n{STORY}"),
        ("<pre><input type=checkbox><code>a()</code><code>b()</code></pre>", "```\na()\nb()\n```"),
        ("<center>One</center><center>snake_case</center>", "One\n\nsnake_case"),
    ],
    ids=range(8),
)  # fmt: skip
def test_a_page_reads_as_in_a_browser(page, markdown):
    assert body(page) == markdown


def test_html_that_is_no_page_is_written_whole():
    findings, pictures = Findings(()), {"cid:pot": picture("red")}
    text = f"<nav>{MENU}</nav><img src='cid:pot'><p style='display:none'>Old"
    result = findings.added_to(convert_html(text, findings, pictures.get))
    assert "SITE shop" in result.markdown and "Old" not in repr(result)
    assert list(result.figures.values()) == [picture("red")] and "1 hidden" in result.warnings[0]


@pytest.mark.parametrize(
    "page",
    [
        '<img style="color: transparent" src="kiln.png" alt="Kiln">',
        '<p style="height: 0; overflow: hidden; padding-top: 75%"><img src="kiln.png" alt="Kiln"></p>',
    ],
)
def test_a_picture_is_not_hidden_by_what_sites_put_on_every_one(page):
    assert convert_html(page, Findings()).markdown == "![Kiln](kiln.png)\n"


def test_a_mail_whose_html_is_only_a_picture_gives_its_plain_text():
    mail = EmailMessage()
    mail["Subject"] = "Firing"
    mail.set_content("The kiln is fired on Friday.")
    mail.add_alternative(
        "<style>p {margin: 0}</style>&nbsp;<img src='https://a.example/b.png'>", "html"
    )
    assert "The kiln is fired on Friday." in converted("mail", bytes(mail)).text


@pytest.mark.parametrize(
    ("opening", "labels"),
    [
        ('<ol type="a" start="2">', ("- b.", "- c.")),
        ('<ol class="upperroman simple">', ("- I.", "- II.")),
        ("<ol reversed>", ("- 2\\.", "- 1\\.")),
        ('<ol type="1">', ("1.", "2.")),
    ],
)
def test_items_keep_the_labels_that_a_browser_gives_them(opening, labels):
    markdown = convert_html(f"{opening}<li>Dry<li><p>Fire</p></ol>", Findings()).markdown
    assert list(filter(None, markdown.split("\n"))) == [f"{labels[0]} Dry", f"{labels[1]} Fire"]
