"""`wiki add`, with files and a server of the test's own."""

import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.notes import KILN, TEA
from tests.running import free_port
from wiki_build.text.language import fold

PAGE = "<title>绿茶</title><h1>绿茶</h1><p>绿茶应当冷藏，见<a href='../tins'>茶罐</a>。</p>"
SERVED = {
    "/tea/green": ("text/html; charset=gb2312", PAGE.encode("gbk")),
    "/raw/kiln.md": ("text/plain; charset=utf-8", KILN.encode()),
    "/big.txt": ("text/plain", b"word " * 1000),
    "/photo": ("image/png", b"\x89PNG"),
}


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        kind, body = SERVED.get(self.path, ("text/html", b""))
        self.send_response(200 if body else 302 if self.path == "/old" else 404)
        self.send_header("Location", "/tea/green")
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def add(folder, name, content, *options, status=0):
    (file := folder.root.parent / name).write_bytes(content)
    return folder.json("add", str(file), *options, status=status)


def sources(folder):
    files = (file for file in (folder.root / "raw").rglob("*") if file.is_file())
    return sorted(file.relative_to(folder.root / "raw").as_posix() for file in files)


def test_a_file_is_copied_once_and_overwrites_nothing(folder):
    said = [add(folder, "Kiln.md", text.encode())["added"][0] for text in (KILN, KILN, TEA, TEA)]
    assert [(each["path"], each["is_new"]) for each in said] == [
        ("raw/Kiln.md", True),
        ("raw/Kiln.md", False),
        ("raw/Kiln 2.md", True),
        ("raw/Kiln 2.md", False),
    ]
    add(folder, "Kiln.md", b"It is new.", "--replace")
    assert (folder.root / "raw/Kiln.md").read_text() == "It is new."
    add(folder, "CLAUDE.md", b"Be brief.", "--to", "raw/tools")
    assert sources(folder) == ["Kiln 2.md", "Kiln.md", "tools/copy of CLAUDE.md"]
    assert folder.run("add", "x.md", "--to", "wiki").exit_code == 2


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("plan.dwg", b"x", "not in a format"),
        ("empty.md", b"\n", "is empty"),
        ("binary.txt", b"\0\1", "is binary"),
        ("torn.zip", b"PK\3\4", "is damaged"),
        ("torn.tar.gz", b"\x1f\x8b\x08", "is damaged"),
        ("chats.zip", zipped({"conversations.json": "[]", "chat.html": "x"}), "wiki mine"),
        ("out.zip", zipped({"a.md": "A.", "../b.md": "B."}), "leads out of it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_compiled_is_refused(folder, name, content, said):
    [problem] = add(folder, name, content, status=1)["refused"]
    assert problem["path"].endswith(name) and said in problem["reason"]
    assert sources(folder) == []


def test_archives_and_folders_keep_their_trees(folder, tmp_path):
    part = zipped({"Studio/陶器.md": KILN, "Studio/a/b?.md": TEA, "__MACOSX/._x": "x"})
    add(folder, "Export.zip", zipped({"Export-1a-Part-1.zip": part}))
    (tree := tmp_path / "shop").mkdir()
    (tree / "tea.md").write_text(TEA)
    (tree / ".env").write_text("A=1")
    (tree / "link.md").symlink_to(tree / "tea.md")
    with tarfile.open(tmp_path / "shop-1.0.tar.gz", "w:gz") as archive:
        archive.add(tree, "shop-1.0")
    for _ in range(2):
        folder.json("add", str(tree), str(tmp_path / "shop-1.0.tar.gz"))
    assert sources(folder) == ["Export/a/b-.md", "Export/陶器.md", "shop-1.0/tea.md", "shop/tea.md"]


def test_credentials_in_a_folder_or_an_archive_are_named_and_not_copied(folder, tmp_path):
    files = {"tea.md": TEA, "keys/id_rsa": "x", "logins.csv": "name,password\nme,sesame\n"}
    for path, text in files.items():
        (tmp_path / "shop" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "shop" / path).write_text(text)
    (tmp_path / "stall.zip").write_bytes(zipped(files))
    for name in ("shop", "stall.zip"):
        refused = folder.json("add", given := str(tmp_path / name), status=1)["refused"]
        assert [each["path"] for each in refused] == [f"{given}/keys/id_rsa", f"{given}/logins.csv"]
        assert all("holds credentials" in each["reason"] for each in refused)
    assert sources(folder) == ["shop/tea.md", "stall/tea.md"]


def test_names_that_some_disks_take_for_one_are_kept_apart(folder):
    twins = ["Todo.md", "todo.md", "caf\u00e9.md", "cafe\u0301.md", "A/b.md", "a/b.md"]
    add(folder, "lists.zip", zipped({name: f"It is {name!a}." for name in twins}))
    add(folder, "Lists.zip", zipped({"todo.md": "Another list."}), "--replace")
    for name in twins[:4]:
        add(folder, name, f"This is {name!a}.".encode(), "--replace")
    assert len({fold(path) for path in sources(folder)}) == len(sources(folder)) == 11


def test_a_vault_is_not_written_to(folder):
    (folder.root / "raw/.obsidian").mkdir()
    assert add(folder, "kiln.md", KILN.encode())["added"][0]["path"] == "notes/added/kiln.md"
    assert folder.build().sources.added == ["notes/added/kiln.md"]


def test_a_web_page_keeps_its_words_and_its_links(folder, site):
    said = folder.json("add", f"http://me:sesame@{site}/old", f"http://{site}/raw/kiln.md")
    assert sources(folder) == ["green (127.0.0.1).html", "kiln.md"]
    folder.build()
    assert f"绿茶应当冷藏，见[茶罐](http://{site}/tins)。" in folder.text("concepts/绿茶.md")
    assert "sesame" not in str(said) + (folder.root / said["added"][0]["path"]).read_text("utf-8")


def test_each_address_that_fails_is_named(folder, site):
    folder.configure("[reading]\nmegabytes = 0.001")
    urls = [f"http://{site}/{path}" for path in ("gone", "big.txt", "photo", "raw/kiln.md")]
    said = folder.json("add", *urls, f"http://127.0.0.1:{free_port()}/", "ftp://x", status=1)
    causes = ["404", "reading.megabytes", "not in a format", "could not be fetched", "is no file"]
    assert all(cause in p["reason"] for cause, p in zip(causes, said["refused"], strict=True))
    assert sources(folder) == ["kiln.md"]
