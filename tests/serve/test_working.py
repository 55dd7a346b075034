"""Adding, reviewing and correcting for a caller of the server, and what none may reach."""

import io
import socket
import zipfile
from ipaddress import ip_address

import httpx
import pytest

from serve import Client, Scope, Wiki
from serve.operations import operations
from serve.tokens import Tokens
from tests.notes import KILN, TEA
from tests.serve.test_http import error_of, web
from tests.serving import serving, stranger
from wiki_build.answering.browsing import read_image
from wiki_build.errors import ForbiddenError, NotFoundError, UsageError
from wiki_build.tools import refreshing
from wiki_build.tools.download import is_public

FOR_EDITORS = {"upload", "fetch", "review", "settle", "draft", "edit"}
PAGE = b"<html><body><h1>Tides</h1><p>The tide turns twice a day at the quay.</p></body></html>"


def files_in(folder):
    files = (file for file in folder.root.rglob("*") if file.is_file())
    return {file.relative_to(folder.root).as_posix() for file in files if ".wiki" not in file.parts}


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def test_an_upload_is_held_to_the_limits_and_only_an_editor_sends_one(folder):
    folder.configure("[reading]\nmegabytes = 2")
    scopes = {"editor": Scope(), "reader": Scope(is_read_only=True), "team": Scope(["raw"])}
    tokens = {name: Tokens(folder.root).add(name, scope)[0] for name, scope in scopes.items()}
    assert not any(each.tool for each in operations() if each.name in FOR_EDITORS)
    with serving(folder.root) as url, web(url) as http, Client(url, tokens["editor"]) as editor:
        assert FOR_EDITORS.issubset(editor.rights().operations)
        for name in ("reader", "team"):
            with Client(url, tokens[name]) as client:
                assert FOR_EDITORS.isdisjoint(client.rights().operations)
                with pytest.raises(ForbiddenError):
                    client.upload("kiln.md", KILN.encode())
        http.headers["Authorization"] = f"Bearer {tokens['editor']}"
        large = http.post("/api/upload?name=large.txt", content=b"word " * 2**19)
        assert "larger than 2 MB" in error_of(large, 413)
        refused = {
            ".env": (b"KEY=1", "credentials"),
            "tool.exe": (b"MZ", "not in a format"),
            "empty.md": (b"", "empty"),
            "out.zip": (zipped({"../out.md": KILN}), "leads out"),
        }
        for name, (data, why) in refused.items():
            assert why in editor.upload(name, data).refused[0].reason
        assert files_in(folder) == {"wiki.toml"} and editor.review() == []

        assert editor.upload("../..\\窑.md", KILN.encode()).added[0].path == "raw/窑.md"
        assert not editor.upload("窑.md", KILN.encode()).added[0].is_new
        assert editor.upload("窑.md", TEA.encode()).namesakes == ["raw/窑.md"]
        assert editor.upload("窑.md", TEA.encode(), keep_both=True).added[0].path == "raw/窑 2.md"
        assert (folder.root / "raw/窑.md").read_text("utf-8") == KILN
        # Over the limit of other requests.
        assert editor.upload("long.txt", b"A line of words.\n" * 2**16).added


def test_an_upload_replaces_only_a_document_and_never_lands_where_it_could_run(folder):
    folder.configure('sources = ["."]')
    folder.write({"kiln.md": KILN, "diary.md": "---\nprivate: true\n---\nDear diary.", "a.py": "a = 1", "requirements.txt": "clay"})  # fmt: skip
    wiki, before = Wiki(folder.root), folder.snapshot()
    for path in (
        "wiki.toml",
        "raw/a.py",
        "raw/requirements.txt",
        "raw/diary.md",
        "../outside.md",
        "raw/../raw/kiln.md",
    ):
        with pytest.raises(UsageError, match="cannot replace"):
            wiki.upload(path, b"a = 2", replaces=path)
    assert folder.snapshot().items() >= {(f, t) for f, t in before.items() if f.is_file()}
    assert wiki.upload("numpy.py", b"a = 2").added[0].path == "notes/added/numpy.py"
    settings = b'mode = "distill"'
    assert wiki.upload(".wiki.toml", settings).added[0].path == "notes/added/copy of wiki.toml"
    assert wiki.upload("a.zip", zipped({"wiki.toml": settings, "b.md": TEA})).added
    assert not list(folder.root.glob("notes/**/wiki.toml"))
    broken = zipped({".gitignore": bytes(range(256)), "b.md": TEA})
    assert "its .gitignore" in wiki.upload("b.zip", broken).refused[0].reason
    assert wiki.upload("new.md", TEA.encode(), replaces="raw/kiln.md").added[0].is_new
    assert (folder.root / "raw/kiln.md").read_text("utf-8") == TEA


def test_a_picture_that_only_a_private_note_embeds_is_served_to_nobody(folder):
    diary = "---\nprivate: true\n---\n![](img/rash.png) ![](img/kiln.png)"
    pictures = dict.fromkeys(("img/rash.png", "img/kiln.png"), "pixels")
    folder.write({"kiln.md": f"{KILN}\n![](img/kiln.png)", "diary.md": diary, **pictures}).build()
    snapshot = folder.reader().snapshot()
    assert read_image(snapshot, "raw/img/kiln.png").content == b"pixels"
    with pytest.raises(NotFoundError):
        read_image(snapshot, "raw/img/rash.png")


def test_nothing_that_a_caller_saves_publishes_a_private_notes_picture(folder):
    diary = "---\nprivate: true\n---\n![](img/rash.png) ![](img/scar.gif)"
    pictures = dict.fromkeys(("img/rash.png", "img/scar.gif", "img/kiln.png"), "pixels")
    folder.write({"kiln.md": KILN, "diary.md": diary, **pictures}).build()
    wiki, note = Wiki(folder.root), f"{TEA}\n![](img/ra%73h.png)"
    uploads = [
        wiki.upload("tea.md", note.encode()),
        wiki.upload("kiln.md", note.encode(), replaces="raw/kiln.md"),
        wiki.upload("a.zip", zipped({"a.md.": note.encode("utf-16"), "b.md": TEA})),
    ]
    assert all("only a private note" in each.refused[0].reason for each in uploads)
    assert wiki.upload("tea.md", f"{TEA}\n![](img/kiln.png)".encode()).added
    wiki.capture("We keep ![](../../raw/img/rash.png) on the wall.", build=False)
    folder.build()
    snapshot = wiki.snapshot()
    assert read_image(snapshot, "raw/img/kiln.png").content == b"pixels"
    # Nor does another way to the same file, which a disk that ignores case also gives.
    (folder.root / "raw/link.png").symlink_to("img/rash.png")
    for path in ("raw/img/rash.png", "raw/img/scar.gif", "raw/link.png"):
        with pytest.raises(NotFoundError):
            read_image(snapshot, path)


def test_a_caller_has_nothing_read_from_the_servers_disk_or_network(folder):
    wiki, secret = Wiki(folder.root), folder.root.parent / "secret.md"
    secret.write_text(KILN, "utf-8")
    for given in (str(secret), secret.as_uri(), "../secret.md"):
        with pytest.raises(UsageError, match="no web address"):
            wiki.fetch(given)
    with stranger(body=PAGE) as (port, heard):
        for host in ("127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]", "a@127.0.0.1"):
            assert "no public address" in wiki.fetch(f"http://{host}:{port}/").refused[0].reason
        # A page can say where it was saved from, and `wiki add --refresh` would go there.
        page = f"<!-- saved from url=(0022)http://127.0.0.1:{port}/ -->\n".encode() + PAGE
        assert wiki.upload("127.0.0.1.html", page).added
        assert wiki.upload("pages.zip", zipped({"a (127.0.0.1).html": page})).added
        assert refreshing.refresh_sources(folder.project, ()) == refreshing.Refreshed()
        assert heard == []


@pytest.mark.parametrize(
    "address",
    ["10.0.0.7", "172.16.0.7", "192.168.0.7", "169.254.0.7", "100.64.0.7", "0.0.0.0", "224.0.0.7",
     "::1", "fd00::7", "fe80::7", "fec0::7", "::10.0.0.7", "64:ff9b::10.0.0.7", "2002:a00:7::"],
)  # fmt: skip
def test_addresses_that_are_not_public(address):
    assert not is_public(ip_address(address))


def test_no_redirect_and_no_later_answer_of_a_name_leads_into_the_network(folder, monkeypatch):
    """Names and requests are both mocked, so no connection is made."""
    public, private, sent = "11.0.0.7", "10.0.0.7", []
    answers = {"site.test": [[public]] * 2, "inner.test": [[private]], "both.test": [[public, private]]}  # fmt: skip

    def look_up(name, *_, **__):
        found = answers[name].pop() if answers[name] else [private]
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (each, 0)) for each in found]

    def reply(_, request):
        sent.append((request.url.host, request.headers["host"], request.extensions["sni_hostname"]))
        if request.url.path == "/away":
            return httpx.Response(302, headers={"location": "http://inner.test/"})
        return httpx.Response(200, headers={"content-type": "text/html"}, content=PAGE)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", reply)
    wiki = Wiki(folder.root)
    assert wiki.fetch("https://site.test/tides").added[0].path == "raw/tides (site.test).html"
    for url in ("https://site.test/away", "https://both.test/"):
        assert "no public address" in wiki.fetch(url).refused[0].reason
    # By now the site's own name leads into the network.
    assert "no public address" in refreshing.refresh_sources(folder.project, ()).kept[0].reason
    assert sent == [(public, "site.test", "site.test")] * 2


def test_an_edit_outlasts_shifted_lines_and_is_not_saved_over_other_words(folder):
    wiki = Wiki(folder.write({"kiln.md": KILN}).root)
    wiki.build()
    was = wiki.draft("Kiln").text
    assert was.startswith("# Kiln") and "## Related" not in was
    folder.edit("kiln.md", "# Kiln\n", "# Kiln\n\n\n")
    wiki.build()
    assert wiki.edit("Kiln", was.replace("nine", "ten"), was).is_saved
    assert "ten hours. (edited from [L7]" in wiki.page("Kiln").text
    late = wiki.edit("Kiln", was.replace("yard", "shed"), was)
    assert not late.is_saved and "shed" not in folder.text(late.path)
    assert "shed" in late.merged and "ten hours" in late.merged
    folder.file("mine.md").write_text("# Mine\n\nMy page. <!-- not for readers -->\n", "utf-8")
    wiki.build()
    for name in ("mine.md", "index.md", "../wiki.toml", "../raw/kiln.md"):
        with pytest.raises(UsageError):
            wiki.draft(name)


def test_a_build_that_may_not_spend_asks_nothing_on_behalf_of_a_source_that_is_gone(written):
    written.write({"kiln.md": KILN, "tea.md": TEA}).build()
    wiki = Wiki(written.root)
    ids = wiki.snapshot().source_ids
    # The build's own phrases are translated on behalf of the first source.
    (written.root / min(ids, key=ids.get)).unlink()
    written.use(top='language = "de"').endpoint.reset()
    wiki.build(spend=False)
    assert written.endpoint.requests == [] and wiki.status().pending.model.calls
    assert wiki.build().ok and "translate" in written.asked()
