"""What the viewer gets from the server, without a browser."""

import re
from urllib.parse import unquote

import pytest

from serve.viewer.addresses import Addresses
from serve.viewer.rendering import render
from serve.viewer.routes import STATIC, cited_html, contents, view_page
from tests.conftest import REPOSITORY
from wiki_build.answering.browsing import read_image
from wiki_build.errors import NotFoundError

KILN = """# Kiln

The kiln fires pots. See the [glaze rules](wet%20(glaze).md#釉料-配方) before loading it.

| cone | see |
|---|--:|
| 6 | [glazes](wet%20(glaze).md) |

<img src="kiln.png" alt="The kiln" width="200">

> [!danger]- Gas
> It can leak.

See the [glaze L2](wet%20(glaze).md).

````
```
*a* <b>
````

It cools overnight.[^slow]

[^slow]: Opening it early cracks pots.
"""
GLAZE = "# Glaze\n\nGlaze is a glassy coat.\n\n## 釉料 配方\n\n长石四成，石英三成。\n"


def links(html):
    found = re.findall(r'<a [^>]*href="([^"]*)"[^>]*>(.*?)</a>', html)
    return {label: unquote(address) for address, label in found}


@pytest.fixture
def rendered(sample):
    addresses = Addresses(sample.reader().snapshot(), "concepts/uploader.md")
    return lambda markdown: render(markdown, addresses)


@pytest.mark.parametrize("flavor", ["markdown", "github", "obsidian"])
def test_every_flavor_leads_to_the_same_places(folder, flavor):
    folder.configure(f'flavor = "{flavor}"')
    folder.write({"kiln.md": KILN, "wet (glaze).md": GLAZE, "kiln.png": b"\x89PNG"}).build()
    snapshot = folder.reader().snapshot()
    kiln = view_page(snapshot, "Kiln")

    found = links(kiln.body)
    assert found["glaze rules"] == "#/page/concepts/glaze.md?at=釉料配方"
    assert 'data-anchor="釉料配方"' in view_page(snapshot, "Glaze").body
    assert found["glazes"] == "#/page/concepts/glaze.md"
    assert found["glaze L2"] == "#/page/concepts/glaze.md"
    assert '<blockquote data-callout="danger"><details><summary' in kiln.body
    assert found["L5–7"] == "#/source/raw/kiln.md?lines=5-7"
    assert re.search(r'it\. <span class="cites"><a class="cite"[^>]*>L3</a></span></p>', kiln.body)
    assert '<img data-path="raw/kiln.png" alt="The kiln" width="200">' in kiln.body
    assert '<td class="right">' in kiln.body
    assert re.search(r'overnight\.<sup[^>]*><a href="[^"]*at=note-1"', kiln.body)
    assert re.search(r'data-anchor="note-1".*cracks pots', kiln.body, re.DOTALL)
    assert links(kiln.related) == {"Glaze": "#/page/concepts/glaze.md"}
    assert "“Kiln: See the glaze rules before loading it.”" in kiln.related
    assert links(kiln.cited) == {"raw/kiln.md": "#/source/raw/kiln.md"}
    assert re.search(r"(?s)<th.*cone.*<td.*>6<", cited_html(snapshot, "raw/kiln.md", 7, 7))
    code = KILN.split("\n").index("*a* <b>") + 1
    assert cited_html(snapshot, "raw/kiln.md", code, code).startswith("<pre><code>*a* &lt;b&gt;")
    assert cited_html(snapshot, "raw/kiln.md", code + 3, code + 3).startswith("<p>It cools")
    # By source, as in index.md, and not by the page's path.
    assert [row.title for row in contents(snapshot).pages] == ["Kiln", "Glaze"]


def test_every_link_of_the_sample_leads_somewhere(sample):
    snapshot = sample.reader().snapshot()
    for path in [*sample.cards(), "index.md"]:
        page = view_page(snapshot, path)
        html = page.body + page.related + page.cited
        assert "unlinked" not in html
        assert "#/page/" in html
        assert bool(page.related) == (path != "index.md")
    depths = {row.title: row.depth for row in contents(snapshot).pages}
    assert (depths["Tide gauge"], depths["Tide gauge: Calibration"]) == (0, 1)


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("[[Gateway]]", 'href="#/page/entities/gateway.md"'),
        ("[[No such page]]", 'class="unlinked"'),
        ("`[[Gateway]]`", "<code>[[Gateway]]</code>"),
        ("![[raw/hardware/gauge.svg|300]]", 'data-path="raw/hardware/gauge.svg"'),
        ("![A chart](https://example.org/a.png)", 'class="web" href="https://example.org/a.png"'),
        ("[![CI](https://example.org/a.png)](https://example.org)", '">CI</a></p>'),
        ("![dot](data:image/png;base64,AAAA)", 'src="data:image/png;base64,AAAA"'),
        ("## Use\n\n## Use", 'data-anchor="use1"'),
        ("每月巡检，\n两人同行", "每月巡检，两人同行"),
        ("two\nwords", "two\nwords"),
        ("$a*b$ costs $5 or $6", "<mi>b</mi></math> costs $5 or $6"),
        (r"$\text{速度}<1$", "<mtext>速度</mtext><mo>&lt;</mo>"),
        (r"$\nosuch{<b}$", r'<span class="formula">\nosuch{&lt;b}</span>'),
        (r"\(x\)", '<math alttext="x"><mi>x</mi></math>'),
        (r"\[1\] \(see a_b\) \[--color=auto\] \[^a-z\]", "[1] (see a_b) [--color=auto] [^a-z]"),
        (r"$$a \\ b \tag{7}$$", "(7)"),
        ("```mermaid\nno diagram\n```", "<pre><code>no diagram"),
        (
            "> [!faq]+ 为何\n> 因为",
            '<details open=""><summary class="callout">为何</summary><p>因为',
        ),
        ("> [!tip]- A\n> b\n\nc", "</details></blockquote>\n<p>c</p>"),
        ("*$HOME/bin* is in `$PATH`", "<em>$HOME/bin</em> is in <code>$PATH</code>"),
        ("$$\na*b*c\n$$", '<math alttext="a*b*c" display="block"><mi>a</mi>'),
        ("```rust,ignore\nfn a<T>()\n```", '<span class="keyword">fn</span>'),
        ("[^lone]: Nothing refers to this.", "Nothing refers to this."),
    ],
)
def test_markdown(rendered, markdown, expected):
    assert expected in rendered(markdown)


@pytest.mark.parametrize(
    ("hostile", "forbidden"),
    [
        ("<script>run()</script>", "run"),
        ("<img src=x onerror=run()>", "run|src"),
        ("<div><img/src=https://example.org/a.png></div>", "src"),
        ('<a href=" jav&#x09;ascript:run()">a</a>', "href"),
        ("<div><a/href=javascript:run()>a</a></div>", "href"),
        ("<div><a/href=#/ask?q=spend>a</a></div>", "href"),
        ("[a](data:image/png;base64,AAAA)", "href"),
        ('<p style="position:fixed" class="bar" id="query" name="body">a</p>', "="),
        ("<style>body{display:none}</style><link rel=stylesheet href=a.css>", "style"),
        ("<svg onload=run()><a xlink:href=javascript:run()>a</a></svg>", "svg|run"),
        ("<form action=a><input></form><iframe srcdoc=a></iframe><base href=a>", "<"),
        ("<math href=a><mtext><img src=x onerror=run()></mtext><mi style=a>", "href|run|style"),
        (r"$\text{<img src=x onerror=run()>}$", "<img"),
        ('```"><img src=x>\n<img src=x>\n```', "<img"),
    ],
)
def test_nothing_active_passes(rendered, hostile, forbidden):
    assert not re.search(forbidden, rendered(hostile))


def test_only_images_in_the_sources_and_the_wiki_are_read(folder):
    root, pictures = folder.root, folder.root.parent / "pictures"
    pictures.mkdir()
    folder.configure('sources = ["raw", "../pictures"]')
    folder.write({"glaze.md": GLAZE, "a.PNG": b"a", ".hidden/b.png": b"b"}).build()
    for file in (root / "wiki/w.svg", pictures / "s.png", root / "x.png", root.parent / "y.png"):
        file.write_bytes(b"image")
    (root / "raw/folder.png").mkdir()
    targets = {"in.png": "a.PNG", "out.png": "../x.png", "text.png": "glaze.md", "up": ".."}
    for name, target in (targets | {"loop.png": "loop.png"}).items():
        (root / "raw" / name).symlink_to(target)
    snapshot = folder.reader().snapshot()

    assert read_image(snapshot, "raw/a.PNG") == read_image(snapshot, "raw/in.png")
    assert read_image(snapshot, "wiki/w.svg") == (b"image", "image/svg+xml")
    assert read_image(snapshot, "../pictures/s.png") == (b"image", "image/png")
    refused = "out.png text.png up/x.png loop.png folder.png .hidden/b.png glaze.md ../x.png \0.png"
    for path in [*(f"raw/{name}" for name in refused.split()), "../y.png", str(root / "x.png")]:
        with pytest.raises(NotFoundError):
            read_image(snapshot, path)


def test_every_label_has_its_chinese():
    def read(folder, pattern):
        return "".join(file.read_text("utf-8") for file in folder.rglob(pattern))

    scripts, table = read(REPOSITORY / "serve", "*.js"), read(STATIC, "labels-zh.js")
    used = set(re.findall(r'\bt\(\s*"([^"]+)"', scripts))
    used |= set(re.findall(r'\bcounted\([^"]+, "(\w+)"\)', scripts))
    known = {a or b for a, b in re.findall(r'^  (?:"([^"]+)"|(\w+)):', table, re.MULTILINE)}
    used |= set(re.findall(r"data-label>([^<{]+)<", read(REPOSITORY / "serve", "*.html")))
    assert used - known == set()
    known |= set(re.findall(r'^  "([^"]+)":', read(STATIC, "errors-zh.js"), re.MULTILINE))
    # The others are what the server says, whose source may have them on several lines.
    said = "".join(read(REPOSITORY / name, "*.py") for name in ("serve", "checks", "wiki_build"))
    said = re.sub(r'"\n +f?"', "", said).lower()
    longest = {label: max(re.split(r"\{\d\}", label.lower()), key=len) for label in known - used}
    assert [label for label, words in longest.items() if words.strip(" .")[-14:] not in said] == []
