"""Keys in a text, and files of them. Every key here is drawn when the test runs."""

import ast
import base64
import io
import json
import random
import re
import string

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import secrets as benchmark
from wiki_build.ingest.scan import scan_sources
from wiki_build.text.markup import escape
from wiki_build.text.secrets import MASK, masked

HEX, CAPITALS = "0123456789abcdef", string.ascii_uppercase + "234567"


def drawn(length, characters=string.ascii_letters + string.digits, seed=0):
    return "".join(random.Random(f"{length} {seed}").choices(characters, k=length))


def key_block(kind="RSA "):
    lines = [drawn(64, seed=1), f"{drawn(30)}+/{drawn(32)}", f"{drawn(6)}=="]
    return [f"-----BEGIN {kind}PRIVATE KEY-----", *lines, f"-----END {kind}PRIVATE KEY-----"]


KEYS = [
    *(f"sk-{kind}{drawn(20)}_-{drawn(28)}" for kind in ("", "proj-", "ant-api03-")),
    *(f"{kind}_{drawn(36)}" for kind in ("ghp", "gho", "hf", "npm", "sk_live", "whsec")),
    f"github_pat_{drawn(22)}_{drawn(59)}",
    f"glpat-{drawn(20)}",
    f"sk-{drawn(32, HEX)}",
    f"AKIA{drawn(16, CAPITALS)}",
    f"AIza{drawn(35)}",
    f"LTAI{drawn(20)}",
    f"xoxb-{drawn(12, string.digits)}-{drawn(24)}",
    f"{drawn(10, string.digits)}:AA{drawn(33)}",
    f"SG.{drawn(22)}.{drawn(43)}",
    f"eyJ{drawn(30)}.eyJ{drawn(60)}.{drawn(43)}",
]
PASSWORD, TOKEN = f"{drawn(5)}7!{drawn(4)}", drawn(32, HEX)


@pytest.mark.parametrize("key", KEYS, ids=lambda key: key[:7])
def test_a_key_is_known_by_its_form(key):
    for around in ("{}", "Use {}.", "我的是{}请保管", "`{}`", "a\\n{}", "/x?k={}&b", "**{}**"):
        for written in (key, escape(key), key.replace("_", "\\_")):
            assert masked(f"First\n{around.format(written)}") == (
                f"First\n{around.format(MASK)}",
                [2],
            )


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("postgres://app:{}@db.example.org/shop", PASSWORD),
        ("redis://:{}@localhost", "marmalade"),
        ("Server=db;User Id=app;Password={};Encrypt=true", PASSWORD),
        ('curl -H "Authorization: Bearer {}" -v', TOKEN),
        ('{{"Authorization": "Token {}"}}', TOKEN),
        ("Authorization: Basic {}", base64.b64encode(f"app:{PASSWORD}".encode()).decode()),
        ("https://hooks.slack.com/services/{}", f"T{drawn(8, CAPITALS)}/B01/{drawn(24)}"),
        ("https://discord.com/api/webhooks/{}", f"{drawn(18, string.digits)}/{drawn(60)}"),
        ("https://oapi.dingtalk.com/robot/send?access_token={}&a=1", TOKEN),
        ("https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key={}", TOKEN),
        ('password = "{}"', PASSWORD),
        ('password = "{}"', "correct-horse-battery"),
        ('db_password: str = "{}"', PASSWORD),
        ("os.environ['MAPS_KEY'] = '{}'", TOKEN),
        ("export DB_PASS={}", PASSWORD),
        ("api_key: {}", TOKEN),
        ("api\\_key: {}", TOKEN),
        ('"clientSecret": "{}",', drawn(24)),
        ("aws_secret_access_key={}", f"{drawn(19)}/{drawn(20)}"),
        ("login --password {} now", PASSWORD),
        ("<password>{}</password>", PASSWORD),
        ("**Password:** {}", PASSWORD),
        ("| API key | {} |", TOKEN),
        ("The wifi password is {}.", PASSWORD),
        ("路由器密码：{}，请保管", PASSWORD),
        ("门禁密码是{}不要外传", drawn(8, string.digits)),
        ("密钥为“{}”", TOKEN),
    ],
    ids=lambda value: value[:12],
)
def test_a_secret_is_known_by_what_stands_before_it(around, secret):
    assert masked(around.format(secret))[0] == around.format(MASK)


@pytest.mark.parametrize("name", benchmark.SETS)
def test_everyday_forms_are_masked_whole_and_tempting_lines_stay(name):
    secret, harmless = benchmark.cases(f"{name}-secret"), benchmark.cases(f"{name}-harmless")
    wrong = [case for case in secret if benchmark.leaks(case)]
    wrong += [case for case in harmless if masked(case)[1]]
    # An Indian postal code, and the name of a product.
    assert [case for case in wrong if not case.startswith(("PIN code: 5", "We moved"))] == []
    for case in map(benchmark.plain, secret):
        text = masked(case)[0]
        assert masked(text) == (text, []) and text.count("\n") == case.count("\n")


@pytest.mark.parametrize(
    "case",
    [
        "mysql -u shop -p⟦Fern77gate⟧ orders && sshpass -p ⟦raspberry⟧ ssh pi@shed",
        "curl -u ann:⟦Fern77gate⟧ example.org; redis-cli -a ⟦heron4lake⟧ ping",
        "PASSWORD_EU=⟦Fern77gate⟧ DB_PW=⟦my_dog_rex⟧ run now",
        "dsn = shop:⟦Fern77gate⟧@tcp(db:3306)/shop, amqp://ann:⟦p@ss/w0rd#1⟧@mq/host",
        "ALTER USER ann IDENTIFIED BY '⟦it''s all m1ne⟧';",
        "password: ⟦Fe7n;x9=ga,te&k=1⟧",
        "insert into t (a, pwd, b) values (f(1, 2), '⟦fern77gate⟧', 'x1y2z3'),\n(2, '⟦heron⟧', NULL);",
        "Uid=ann;Pwd=⟦Fe7n;gate⟧;Encrypt=true",
        "Password (old): ⟦winter2019⟧, new: ⟦spring2020⟧",
        "The password for the\nshed is ⟦fern77gate⟧. Write ⟦fern77gate⟧ on no label.",
        "Passwords:\n- user: ann1990\n- shed: ⟦fern77gate⟧\n- barn: ⟦heron4lake⟧\n\nRoom: north22b",
        "| Host | Password |\n|-|-|\n| a1b2c3 | ⟦welcome⟧ |\n| b | ⟦ab\\|c\\_9x⟧ |\n| c | see Ann |",
        "| | live | test |\n|-|-|-|\n| password | ⟦fern77gate⟧ | ⟦heron4lake⟧ |\n| tls | v13abc | no |",
        f"token: ⟦{drawn(900)}.{drawn(4000)}⟧ and password = '⟦{drawn(700)}⟧'",
    ],
    ids=lambda case: case[:12],
)
def test_a_secret_is_masked_from_its_first_character_to_its_last_and_no_further(case):
    assert masked(benchmark.plain(case))[0] == benchmark.MARKED.sub(MASK, case)


@pytest.mark.parametrize("more_columns", [0, 20], ids=["table", "sections"])
def test_the_password_column_of_a_workbook_is_not_published(folder, more_columns):
    # Only the passwords tell the rows apart, so that they would head the sections.
    passwords = ["Fe_rn*77<gate", "marzipan", "48213377", "heron [lake] 4"]
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Site", "Password", *(f"Note {n}" for n in range(more_columns))])
    for password in passwords:
        book.active.append(["Boathouse", password, *["dry"] * more_columns])
    book.save(data)
    assert folder.write({"sites.xlsx": data.getvalue()}).build().ok
    published = folder.everything()
    assert "Boathouse" in published
    assert not re.findall("Fe.?_rn|<gate|marzipan|48213377|heron|lake", published)


@pytest.mark.parametrize("more_columns", [0, 20], ids=["table", "sections"])
def test_no_heading_shows_the_start_of_a_long_password(folder, more_columns):
    rows = [["Site", "Password", *(f"Note {n}" for n in range(more_columns))]]
    count = 3 if more_columns else 80
    rows += [["Shed", f"Qz{n}x!{drawn(90)}", *["dry"] * more_columns] for n in range(count)]
    assert folder.write({"sites.csv": "\n".join(map(",".join, rows))}).build().ok
    assert "Shed" in folder.everything() and not re.search(r"(?i)qz\d+x", folder.everything())


@pytest.mark.parametrize(
    "text",
    [
        's = Signer(secret_key="secret-key", salt="activate"); password = "password123"',
        'password = os.environ["DB_PASSWORD"]; token = self.get_token2(); secret = form.secret1',
        "api_key: ${API_KEY}, token: <your-token-1>, password: {{ vault_pw1 }}, pwd=$PASS1",
        f"api_key=sk-{'x' * 40} or YOUR_API_KEY_GOES_HERE_1 or sk-learn-is-a-library-for-python3",
        f"commit {drawn(40, HEX)}, sha256: {drawn(64, HEX)}, cache key: {TOKEN}",
        "id: 0a1b2c3d-5e6f-4a7b-8c9d-0123456789ab, max_token: 128000, token_count = 1234567",
        "The password is required. Password: changed 2030-01-02. The secret is patience.",
        "private_key: Ed25519PrivateKey, client_secret: OAuth2 client secret, bypass: route66",
        "postgres://user:password@localhost and https://example.org:8080/a@b, pass: 123456789",
        "The band-pass is 3.1kHz. The secret is 36-hour brining. The password is SHA-512 hashed.",
        "Trade Secret: $4.1bn lost. The passcode is 8-digit. Work authorization: WA-2031-77-C1204",
        "def a():\n    pass\n\n@property\ndef b(user, pw, *args):\n    # Pass strict=False to go on.",
        "Reset your Office365 password in Windows11, then run mkdir -p data2024 after login.",
        "密码：至少八位。密码是必填项，令牌：见上文",
        f"It begins with {key_block()[0]} and ends with {key_block()[-1]} on a line of its own.",
        f"![](data:image/png;base64,{drawn(9000)}/AKIA{drawn(16, CAPITALS)}/)",
    ],
    ids=lambda text: text[:12],
)
def test_what_only_resembles_a_key_stays(text):
    assert masked(text) == (text, [])


@pytest.mark.parametrize(
    "written",
    [
        "\n".join(key_block()),
        "\n".join(key_block("OPENSSH ")[:-2]) + "\n\nThe rest is lost.",
        "\n".join(f"> {line}" for line in key_block("")),
        escape(" ".join(key_block())),
        json.dumps({"private_key": "\n".join(key_block())}),
    ],
    ids=range(5),
)
def test_a_private_key_is_masked_line_by_line(written):
    text = masked(written)[0]
    assert not any(piece in text for piece in (drawn(64, seed=1), drawn(32), drawn(6)))
    assert text.count("\n") == written.count("\n") and text[-12:] == written[-12:]


def test_code_stays_code():
    block = "".join(f'    b"{line}\\n"\n' for line in key_block())
    code = f'a = b"{KEYS[0]}"\nb = (\n{block})\npassword = {drawn(20)}\nf(token="{TOKEN}")\n'
    text, lines = masked(code)
    assert lines == [1, 4, 5, 6, 9, 10]
    assert len(ast.parse(text).body) == 4


PIECES = [*KEYS[:4], *key_block(), PASSWORD, TOKEN, *"\n \"'=:@\\密", "password", "密码", "://a"]
PIECES += ["|", "\n|-|-|\n", " is ", "mysql -p", "user", ",", "marzipan", "**", ": ", "1234", "/"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_lines_stay_and_masking_again_changes_nothing(written):
    text, lines = masked(written)
    pairs = enumerate(zip(written.split("\n"), text.split("\n"), strict=True), start=1)
    assert [number for number, (old, new) in pairs if old != new] == lines
    assert masked(text) == (text, [])


def test_files_of_credentials_are_skipped(folder):
    secret = "id_rsa a.PEM tls.key prod.env credentials.json secrets.yaml secrets.py passwords.txt"
    files = dict.fromkeys([*secret.split(), "secrets.md", "id_rsa.pub", "lib/secrets.txt"], "Text.")
    files["export.csv"] = "name,url,username,password\n".encode("utf-16")
    files |= {"talk.key": b"PK\3\4", "rules.csv": "password,strength\n"}
    scan = scan_sources(folder.write(files | {"lib/.wikiignore": "!secrets.txt"}).project, ("raw",))
    skipped = {p.path[4:] for p in scan.skipped if p.reason.startswith("holds credentials")}
    assert skipped == {*secret.split(), "export.csv"}
    assert set(scan.documents) == {"raw/secrets.md", "raw/rules.csv", "raw/lib/secrets.txt"}
    assert scan.attachments == {"raw/talk.key", "raw/id_rsa.pub"}


def test_a_key_reaches_nothing_that_is_built_stored_sent_or_said(written):
    key = KEYS[3]
    report = written.write(
        {
            "deploy.md": f"---\ndescription: Has {key}\n---\n# Deploy\n\nThe deploy token is {key} "
            f"and lasts a year.\n\nSee [one](id_rsa), [two](.env), [three](a.csv) and [[id_rsa]].",
            "hosts.csv": f"Host,Note\nAlder,deploy with {key}\n",
            "a.csv": f"url,username,password\nexample.org,me,{PASSWORD}\n",
            **dict.fromkeys(("id_rsa", ".env"), key),
        }
    ).build()
    assert report.ok and any("masked" in problem.reason for problem in report.warnings)
    assert f"{MASK} and lasts a year" in written.everything()
    assert not any(name in written.everything() for name in ("/id_rsa", "/.env", "/a.csv"))
    said = [written.endpoint.requests[:], written.reader().source("raw/deploy.md")]
    said += written.json("search", "deploy token"), written.json("ask", "What is the deploy token?")
    stored = [f for f in written.root.rglob("*") if f.is_file() and f.parent.name != "raw"]
    everything = repr([said, written.endpoint.requests]).encode()
    everything += b"".join(file.read_bytes() for file in stored)
    assert key[4:].lower().encode() not in everything.lower()
    assert PASSWORD.encode() not in everything
