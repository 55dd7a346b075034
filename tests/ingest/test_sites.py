"""The Markdown of static sites: template tags, addresses and titles."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checks.reading.markdown import Place
from checks.reading.page import Passage
from checks.reading.source import SourceWords
from wiki_build.ingest.converters.loading import converted, load_text
from wiki_build.ingest.parsing.model import Surroundings, without_refs
from wiki_build.ingest.parsing.reader import read_document
from wiki_build.ingest.parsing.templates import site_values
from wiki_build.ingest.scan import scan_sources
from wiki_build.links.resolver import LinkableSource, Resolver
from wiki_build.pages.outline import Target, make_outline
from wiki_build.settings import PageSettings, ReadingSettings

FRONT = "---\ntitle: Kiln\nfuel: propane\n---\n"


def written(parts):
    return "".join(
        part
        if isinstance(part, str)
        else f"{'!' * part.is_image}[{written(part.label)}]({part.target.replace(' ', '%20')})"
        for part in parts
    )


def read(text, keys=()):
    """Each block must be quoted from its lines, and pass the check on what they say."""
    text = load_text("a.md", text.encode(), ReadingSettings(), bool(keys)).text
    document, words = (
        read_document(text, "markdown", around=Surroundings(keys)),
        SourceWords({"a.md": text}.get),
    )
    assert not document.warnings
    for block in document.blocks:
        place, said = Place("a.md", block.first, block.last), written(block.parts)
        assert words.is_all_of(Passage(0, said, said), place), said
        for passage in block.passages:
            assert passage.quote in words.text(Place("a.md", passage.first, passage.last))
    return document


def shown(text, keys=()):
    return "\n\n".join(written(block.parts) for block in read(text, keys).blocks)


def outline(text, place="a.md"):
    return make_outline(read_document(text, "markdown"), place, PageSettings(), set())


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('[Fire]({% page "gear/kiln/#top" %})', "[Fire](/gear/kiln/#top)"),
        ("[Fire]({{ site.baseurl }}{% link _docs/a.md %})", "[Fire](/_docs/a.md)"),
        ("[Fire]({{site.url}}/{{site.baseurl}}/a/b.html)", "[Fire](/a/b.html)"),
        ("[Fire]({% post_url 2030-01-02-ash %})", "[Fire](2030-01-02-ash)"),
        ("![Pot]({{ '/img/a b.png' | relative_url }})", "![Pot](/img/a%20b.png)"),
        ('[Fire][f]\n\n[f]: {{< relref "a.md#b" >}}', "[Fire](a.md#b)"),
        ('<a href="{{ "/a/" | url }}">Fire</a>', "[Fire](/a/)"),
        ("[Fire](https://x.org/{{ site.repo }})", "[Fire](x.org/{{site.repo}})"),
        ('Ask in {% chat "glazes" %} or {% chat "k" "the kiln room" %}.', "Ask in glazes or the kiln room."),
        ('Ask in\n{% chat "glazes" %}\nfirst.', "Ask in\nglazes\nfirst."),
        ('A {{< term id="x" text="saggar" >}} is a {{< kbd Box >}}.', "A saggar is a Box."),
        ('{% image "a.png" "wide border" "A "big" pot" %}', '![A "big" pot](a.png)'),
        ('{{< figure src="a.png"\n  caption="Our pots" alt="Pots" >}}', "![Pots](a.png) Our pots"),
        ('{% include note.html content="Wear **gloves**." %}', "Wear **gloves**."),
        ('One\n\n{% include "nav.html"\n  steps: all %}\n\nTwo', "One\n\nTwo"),
        ("{% include_relative b.md %}", "[b.md](b.md)"),
        ("{% alert %}\n    It is hot.\n{% endalert %}", "> **Alert**\n>\n> It is hot."),
        ('{{% hint warning title="Hot" %}}\n别碰它。\n{{% /hint %}}', "> **警告** · Hot\n>\n> 别碰它。"),
        ('{{< tabs >}}\n\n    {{< tab "Gas" >}}\n    Light it.\n    {{< /tab >}}\n\n{{< /tabs >}}', "> **Tab** · Gas\n>\n> Light it."),
        ("Press {% if mac %}Cmd{% else %}Ctrl{% endif %} now.", "Press Cmd / Ctrl now."),
        ("{% if gas %}\nLight it.\n\n{% else %}\nPlug it in.\n{% endif %}", "*If* `gas`:\nLight it.\n\n*Else:*\nPlug it in."),
        ("- a\n{%- if b %}\n- b\n{%- endif %}\n- c", "- a\n- b\n- c"),
        ('{% assign cone = "six" %}\n{{ page.title }} burns {{ fuel }} to {{ cone }}.', "Kiln burns propane to six."),
        ("Write to {{ site.support_email }}.", "Write to \\[site support email\\]."),
        ("Hot {# hush #}now.{% # hush %}", "Hot now."),
        ("* TOC\n{:toc}\n\n[Hot](a){:target=\"_blank\"} now.\n{: .note }", "[Hot](a) now."),
        ("{% highlight ruby %}\nputs {{ a }} # b\n{% endhighlight %}", "```ruby\nputs {{ a }} # b\n```"),
        ('{{< code file="a.html" >}}\n<!-- {{ .Title }} -->\n{{< /code >}}', "```text a.html\n<!-- {{ .Title }} -->\n```"),
        ("Use {% raw %}{% if a %}{{ page.title }}{% endraw %} here.", "Use {% if a %}{{ page.title }} here."),
        ("{% raw %}\n```\n{{ site.a }}\n```\n{% endraw %}", "```\n{{ site.a }}\n```"),
        ("Use {{</* figure */>}} here.", "Use {{< figure >}} here."),
    ],
)  # fmt: skip
def test_a_page_says_what_the_site_would_show(source, expected):
    assert shown(FRONT + source) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Run `{% include a %}`.\n\n```\n{{< ref a >}}\n```\n\n    {{ site.a }}",
        "Dear {{name}}, your {{ item }} has come.",
        "It is ${{ secrets.a }}, and $x^{{a}} + {{b}}$.",
        "Start with {% if a %}, and mind the rest.",
        "The {% include a.html %} tag reads a file.",
        "A loop runs from {% for a in b %} to {% endfor %}.",
        "Jinja is short.\n\n{% for a in b %}\n{{ a }}\n{% endfor %}",
    ],
)
def test_tags_stay_in_code_and_in_prose_about_them(text):
    assert shown(text) == text


@pytest.mark.parametrize(
    ("tag", "file", "content"),
    [
        ("{{ site.kiln.fuel }}", "_config.yml", "kiln:\n  fuel: wood"),
        ("{{ site.data.kiln.fuel }}", "_data/kiln.yml", "fuel: wood"),
        ("{{ site.fuel | upcase }}", "docs/_data/site.json", '{\n\t"fuel": "wood"\n}'),
        ("{{ fuel }}", "mkdocs.yml", "emoji: !!python/name:a.b\nextra:\n  fuel: wood"),
        ('{{< param "fuel" >}}', "hugo.toml", '[params]\nFuel = "wood"'),
    ],
)
def test_a_variable_is_looked_up_in_the_sites_files(tag, file, content):
    values = site_values("raw/docs/a.md", tag, {f"raw/{file}": content}.get)
    text = f"---\ntitle: >-\n  On {tag}\n---\nIt burns {tag}."
    document = read_document(text, "markdown", around=Surroundings((), values))
    assert (document.metadata.title, document.blocks[0].text) == ("On wood", "It burns wood.")


def test_a_tag_moves_no_line():
    text = f'{FRONT}{{% include a\n  b=1 %}}\nSee [it]({{% page\n "/a/" %}})\n\n## {{{{ fuel }}}}\n'
    paragraph, heading = read(text).blocks
    assert (paragraph.first, paragraph.last, paragraph.text) == (7, 8, "See it")
    assert (heading.first, heading.text) == (10, "propane")


PIECES = [
    *("{% if a %}", "{% else %}", "{% endif %}", "{% raw %}", "{% endraw %}", "{{ fuel }}"),
    *("{{< note >}}", "{{< /note >}}", '{% a "b c" %}', "{% highlight c %}", "{% endhighlight %}"),
    *("[a](", ")", "{{ site.url }}", "\n", "\n\n", "- ", "  ", "`", "{%", "%}", "a:: b", "\t-"),
    *("#+BEGIN_NOTE", "#+END_NOTE", "{{cloze a}}", "id:: 1", " word "),
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=16).map("".join))
def test_no_mixture_of_tags_stops_the_reader(text):
    document, lines = read_document(FRONT + text, "markdown"), (FRONT + text).split("\n")
    assert "could not be read" not in repr(document.warnings)
    for passage in (passage for block in document.blocks for passage in block.passages):
        assert passage.quote in "\n".join(lines[passage.first - 1 : passage.last])


SITE = {
    "start/index.md": "",
    "tools/chat.md": "",
    "tools/start.md": "",
    "tools/chat/start.md": "",
    "tools/chat/rules.md": "redirect_from:\n  - /rules/",
    "tools/mail.md": "permalink: /help/mail/",
    "about/who.md": "permalink: /help/us.html",
    "_posts/2030-01-02-ash.md": "",
    "_guides/wheel.md": "",
    "content/clay/_index.md": "aliases: [/mud/]",
    "content/clay/01-red.md": "slug: terracotta",
}


@pytest.fixture(scope="module")
def site():
    sources = {
        f"raw/{path}": LinkableSource(outline(f"---\n{fields}\n---\nText.", path), (path,))
        for path, fields in SITE.items()
    }
    return Resolver(sources, ["raw/static/pot.png"], ("raw",))


@pytest.mark.parametrize(
    ("origin", "link", "expected"),
    [
        ("tools/chat.md", "start/", "tools/chat/start.md"),
        ("tools/chat.md", "start.md", "tools/start.md"),
        ("tools/chat.md", "start", "tools/start.md"),
        ("tools/chat/rules.md", "../start/", "tools/chat/start.md"),
        ("tools/chat/rules.md", "../", "tools/chat.md"),
        ("about/who.md", "start/", ""),
        ("start/index.md", "../tools/chat/", "tools/chat.md"),
        ("start/index.md", "/rules", "tools/chat/rules.md"),
        ("start/index.md", "../help/mail/", "tools/mail.md"),
        ("tools/mail.md", "../us.html", "about/who.md"),
        ("tools/chat.md", "2030-01-02-ash", "_posts/2030-01-02-ash.md"),
        ("tools/chat.md", "/news/2030/01/02/ash.html", "_posts/2030-01-02-ash.md"),
        ("tools/chat.md", "/guides/wheel/", "_guides/wheel.md"),
        ("content/clay/01-red.md", "/mud/", "content/clay/_index.md"),
        ("content/clay/01-red.md", "/clay/", "content/clay/_index.md"),
        ("content/clay/_index.md", "terracotta/", "content/clay/01-red.md"),
        ("content/clay/_index.md", "/clay/terracotta/", "content/clay/01-red.md"),
        ("content/clay/_index.md", "/pot.png", "raw/static/pot.png"),
    ],
)
def test_a_link_leads_where_it_does_on_the_site(site, origin, link, expected):
    assert site.resolve(f"raw/{origin}", Target(link)).where == expected


@pytest.mark.parametrize(
    ("text", "place", "title"),
    [
        ("---\ntitle: Pots &amp; pans &#8211; R&D&copy\n---\nText.", "a.md", "Pots & pans – R&D&copy"),
        ('---\nfuel: Gas\ntitle: "{{ page.fuel }} kilns"\n---\nText.', "a.md", "Gas kilns"),
        ("---\ntitle: Ash: a glaze\n\nauthor: [x\n---\nText.", "a.md", "Ash: a glaze"),
        ("<!-- A licence. -->\n---\ntitle: Ash\nauthor: x\n---\nText.", "a.md", "Ash"),
        ("title: Ash\nauthor: x\n---\nText.", "wood-ash.md", "Wood ash"),
        ("Wash the ash twice. Then dry it.", "203001021530.md", "Wash the ash twice"),
        ("---\ntitle: Untitled\n---\nText.", "glazes.md", "Glazes"),
        ("## 261 – 266\n\n| a |\n|---|\n| b |", "stock.md", "Stock"),
        ("# 1914–1918\n\nText.", "a.md", "1914–1918"),
        ("Text.", "2030_01_02.md", "2030-01-02"),
    ],
)  # fmt: skip
def test_a_title_is_the_documents_own_or_its_subject(text, place, title):
    assert outline(text, place).topics[0].title == title


def test_a_range_of_rows_is_no_title_alone():
    text = "".join(f"# {name}\n\nSome words.\n\n" for name in ("Stock", "261 – 266"))
    assert [topic.title for topic in outline(text).topics] == ["Stock", "Stock: 261 – 266"]


def test_a_part_of_a_table_is_named_after_the_table():
    rows = "| Item |\n|---|\n" + "| Wood ash, sieved twice |\n" * 100
    text = f"# Stock\n\n{rows}\n## Item: Wood ash – Zinc oxide\n\n{rows}"
    assert outline(text).topics[1].title == "Stock (Item: Wood ash – Zinc oxide)"


def test_a_page_in_html_loses_its_front_matter_and_tags():
    page = (
        "---\nowner: hush\ntitle: Our kiln\n---\n{% if a %}<p>{{ page.title }} burns wood, as"
        " <a href=\"{{ '/fuel/' | url }}\">the list of fuels</a> says.</p>{% endif %}"
    )
    document = read_document(converted("html", page.encode()).text, "copy")
    assert document.metadata.title == "Our kiln"
    assert [written(block.parts) for block in document.blocks] == [
        "Our kiln burns wood, as [the list of fuels](/fuel/) says."
    ]


def test_a_sites_layouts_and_built_copy_are_not_read(folder):
    names = ("a.md", "_config.yml", "_layouts/a.html", "_site/a.html", "other/_site/a.html")
    scan = scan_sources(folder.write(dict.fromkeys(names, "a: b")).project, ("raw",))
    assert [problem.path for problem in scan.skipped] == ["raw/_layouts", "raw/_site"]


def test_a_page_keeps_more_than_its_lead_in():
    body = "Some more words. " * 100
    sections = (
        f"## {name}\n\n{body}\n\n" for name in ("Choosing one", "Types of glaze", "Sieving")
    )
    text = f"# Glaze types\n\nRead this first.\n\n{''.join(sections)}"
    own, other = outline(text).topics
    blocks = read_document(text, "markdown").blocks
    headings = [without_refs(blocks[at].parts) for at in own.blocks if blocks[at].level]
    assert (headings, other.title) == (["Choosing one", "Types of glaze"], "Glaze types: Sieving")
