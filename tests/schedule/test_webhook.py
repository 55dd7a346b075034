import base64
import hashlib
import hmac
import html
import json
import logging
import re
import time
from datetime import date
from pathlib import Path
from urllib.parse import parse_qs, quote, urlsplit

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.hook import TOKEN, Hook
from wiki_build.errors import UsageError
from wiki_build.schedule import webhook
from wiki_build.schedule.webhook import (
    WebhookError,
    chat_text,
    check,
    guess_service,
    is_configured,
    send,
)
from wiki_build.settings.schedules import NotifySettings

INVISIBLE = "\N{ZERO WIDTH SPACE}"


@pytest.fixture(autouse=True)
def no_webhook_of_the_user(monkeypatch):
    monkeypatch.delenv("WIKI_WEBHOOK_URL", raising=False)


@pytest.fixture
def hook():
    with Hook() as server:
        yield server


def to(hook, service="auto", **more):
    if service == "telegram":
        return NotifySettings(url=f"{hook.url}/sendMessage", service=service, chat_id=-12, **more)
    return NotifySettings(url=hook.url, service=service, **more)


def failure(settings):
    with pytest.raises(WebhookError) as raised:
        send(settings, "News", {})
    assert raised.value.__context__ is None
    assert TOKEN not in str(raised.value)
    return str(raised.value)


def test_each_service_gets_its_own_form(hook):
    for service in ("slack", "discord", "telegram", "feishu", "lark", "wecom", "dingtalk"):
        send(to(hook, service), "3 页", {"pages": 3})
    slack, discord, telegram, feishu, lark, wecom, dingtalk = hook.bodies
    assert slack == {"text": "3 页", "mrkdwn": False, "unfurl_links": False}
    assert discord == {"content": "3 页", "allowed_mentions": {"parse": []}, "flags": 4}
    assert hook.paths[1].endswith("?wait=true")
    assert (telegram["chat_id"], telegram["text"]) == (-12, "3 页")
    assert "parse_mode" not in telegram
    assert feishu == lark == {"msg_type": "text", "content": {"text": "3 页"}}
    assert wecom == dingtalk == {"msgtype": "text", "text": {"content": "3 页"}}


def test_plain_json_carries_the_details_and_the_text_as_it_is(hook, monkeypatch):
    monkeypatch.setenv("WIKI_WEBHOOK_URL", f"{hook.url}\n")
    details = {"day": date(2030, 1, 2), "files": (Path("a.md"),)}
    send(NotifySettings(keyword="[wiki]"), "<b> @all \udcff", details)
    assert hook.bodies == [{"text": "[wiki] <b> @all ?", "day": "2030-01-02", "files": ["a.md"]}]


def test_the_service_is_guessed_from_the_host_alone():
    guesses = {
        "hooks.slack.com/services/a/b/c": "slack",
        "canary.Discord.com/api/webhooks/1/a": "discord",
        "api.telegram.org/bot1:a/sendMessage": "telegram",
        "open.feishu.cn/open-apis/bot/v2/hook/a": "feishu",
        "open.larksuite.com/open-apis/bot/v2/hook/a": "lark",
        "qyapi.weixin.qq.com/cgi-bin/webhook/send?key=a": "wecom",
        "oapi.dingtalk.com/robot/send?access_token=a": "dingtalk",
        "notdiscord.com/hooks.slack.com": "json",
        "discord.com.example/a": "json",
    }
    assert {url: guess_service(f"https://{url}") for url in guesses} == guesses


def test_feishu_and_dingtalk_are_each_signed_their_own_way(hook, monkeypatch):
    def signed(key, message):
        return base64.b64encode(hmac.new(key.encode(), message.encode(), hashlib.sha256).digest())

    monkeypatch.setenv("BOT_SECRET", "SECabc")
    hook.url += "?access_token=a"
    for service in ("feishu", "dingtalk"):
        send(to(hook, service, secret_variable="BOT_SECRET"), "News", {})
    stamp = hook.bodies[0]["timestamp"]
    assert abs(int(stamp) - time.time()) < 60
    assert hook.bodies[0]["sign"].encode() == signed(f"{stamp}\nSECabc", "")
    query = {key: value for key, (value,) in parse_qs(urlsplit(hook.paths[1]).query).items()}
    assert abs(int(query["timestamp"]) / 1000 - time.time()) < 60
    assert query["sign"].encode() == signed("SECabc", f"{query['timestamp']}\nSECabc")
    assert query["access_token"] == "a"


@pytest.mark.parametrize(
    ("service", "status", "body", "expected"),
    [
        ("feishu", 200, {"code": 19024, "msg": "No key words"}, "No key words.*`keyword`"),
        ("lark", 200, {"code": 19021, "msg": "Bad sign"}, "19021.*`secret_variable`"),
        ("wecom", 200, {"errcode": 93000, "errmsg": "Bad key"}, "Bad key.*`notify.url`"),
        ("dingtalk", 200, {"errcode": 310000}, "`keyword` and `secret_variable`"),
        ("dingtalk", 200, {"errcode": 90030, "errmsg": "webhook over limit"}, "quota.*`gap`"),
        ("wecom", 200, "<p>Log in to this network", "Log in.*`service`"),
        ("telegram", 400, {"ok": False, "description": "No chat"}, "No chat.*`chat_id`"),
        ("telegram", 429, {"parameters": {"retry_after": 60}}, "429.*`gap`"),
        ("slack", 410, "channel_is_archived", "channel_is_archived.*still exists"),
        ("json", 500, "", r"\(status 500\).*later"),
    ],
)
def test_a_refusal_gives_its_cause_and_fix(hook, service, status, body, expected):
    hook.reply(status, body)
    assert re.search(expected, failure(to(hook, service)))
    assert len(hook.bodies) == 1


def test_a_message_that_was_turned_away_is_sent_again_but_not_for_ever(hook):
    hook.reply(429, {"retry_after": 0.01})
    hook.reply(204)
    send(to(hook, "discord"), "News", {})
    assert len(hook.bodies) == 2
    hook.reply(503, headers={"Retry-After": 0}, times=9)
    assert "503" in failure(to(hook))
    assert len(hook.bodies) == 5


def test_a_redirect_is_not_followed_and_silence_is_not_waited_out(hook, monkeypatch):
    hook.reply(307, headers={"Location": f"{hook.url}/elsewhere"})
    assert "Redirects are not followed" in failure(to(hook))
    monkeypatch.setattr(webhook, "TIMEOUT", 0.3)
    hook.reply("hang")
    assert "may have arrived" in failure(to(hook))
    assert hook.paths == [f"/hook/{TOKEN}"] * 2


def test_the_url_is_in_no_error_and_no_log(caplog):
    caplog.set_level(logging.DEBUG)
    with Hook() as hook:
        hook.url += "?key=an0ther%2Fsecret"
        echo = f"No {hook.url}, {quote(hook.url, safe='')} or an0ther/secret"
        hook.reply(404, echo, {"Location": hook.url})
        assert "an0ther" not in failure(to(hook))
        # The cut falls within the token.
        hook.reply(404, "x" * 182 + TOKEN)
        assert TOKEN[:4] not in failure(to(hook))
        assert TOKEN not in caplog.text
        httpx.post(hook.url, json={}, trust_env=False)
        assert TOKEN in caplog.text
    assert "could not be reached" in failure(to(hook))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"url_variable": "NO_SUCH_HOOK"}, "NO_SUCH_HOOK is not set"),
        ({"url": f"example.test/{TOKEN}"}, "not a web address"),
        ({"url": f"https://example.test:{TOKEN}/"}, "not a web address"),
        ({"url": f"https://example..test/{TOKEN}"}, "not a web address"),
        ({"url": f"htps://example.test/{TOKEN}"}, "nor one that apprise"),
        ({"url": f"tgram://{TOKEN}"}, "nor one that apprise"),
        ({"url": f"dingtalk://{TOKEN}"}, "would not notice.*https://"),
        ({"url": f"wecombot://{TOKEN}"}, "would not notice.*https://"),
        ({"url": f"http://hooks.slack.com/{TOKEN}"}, "unencrypted"),
        ({"url": f"https://api.telegram.org/bot{TOKEN}/sendMessage"}, "`chat_id`"),
        ({"url": f"https://api.telegram.org/bot{TOKEN}", "chat_id": 1}, "sendMessage"),
        ({"url": "https://example.test/", "secret_variable": "PATH"}, "only Feishu"),
        ({"url": "https://open.feishu.cn/", "secret_variable": TOKEN}, "secret_variable` names"),
    ],
)
def test_what_is_wrong_is_found_without_sending(settings, expected):
    assert is_configured(NotifySettings(**settings))
    with pytest.raises(UsageError, match=expected) as raised:
        check(NotifySettings(**settings))
    assert TOKEN not in str(raised.value)
    assert raised.value.__context__ is None


def by_apprise(hook, scheme):
    return NotifySettings(url=hook.url.replace("http", scheme, 1), keyword="wiki")


def test_apprise_reaches_other_services_with_text_that_pings_nobody(hook):
    for scheme in ("gotify", "mmost"):
        send(by_apprise(hook, scheme), "3 页 @channel", {})
    send(by_apprise(hook, "mmost"), "word " * 2000, {})
    gotify, mattermost, long = hook.bodies
    assert gotify["message"] == mattermost["text"] == f"wiki 3 页 @{INVISIBLE}channel"
    assert hook.paths[:2] == ["/hook/message", f"/hook/hooks/{TOKEN}"]
    assert 3000 < len(long["text"]) <= 4000


def test_a_failure_under_apprise_gives_its_cause_and_never_the_url(caplog):
    caplog.set_level(logging.DEBUG)
    with Hook() as hook:
        hook.reply(404, hook.url)
        assert "404" in failure(by_apprise(hook, "mmost"))
        hook.reply(307, headers={"Location": f"{hook.url}/elsewhere"})
        assert "307" in failure(by_apprise(hook, "mmost"))
        assert len(hook.paths) == 2
    said = failure(by_apprise(hook, "json"))
    assert "Connection error" in said and "127.0.0.1" not in said
    assert TOKEN not in caplog.text


def test_to_have_no_webhook_is_a_fault_only_when_sending(folder, monkeypatch):
    assert not is_configured(NotifySettings())
    check(NotifySettings())
    with pytest.raises(WebhookError, match="WIKI_WEBHOOK_URL is not set"):
        send(NotifySettings(), "News", {})
    monkeypatch.setenv("WIKI_WEBHOOK_URL", "https://example.test/")
    assert is_configured(NotifySettings())
    folder.configure(f'[notify]\nurl_variable = "https://example.test/{TOKEN}"')
    refused = folder.run("status")
    assert refused.exit_code == 2
    assert TOKEN not in refused.output


def test_titles_ping_nobody_and_are_no_markup():
    assert chat_text("slack", "<!channel> & co") == "&lt;!channel&gt; &amp; co"
    assert chat_text("discord", "# *a* [b](c) <@1>") == r"\# \*a\* \[b\](c) \<@1\>"
    assert chat_text("discord", "See http://a.test/b_c") == "See http://a.test/b_c"
    for service in ("telegram", "feishu", "wecom", "dingtalk"):
        sent = chat_text(service, '<at user_id="all"> <@ann> @all [a](b)', "@wiki")
        assert sent.startswith("@wiki ")
        assert not re.search(r"<at|<@|@a|\]\(", sent)


def test_a_long_message_is_cut_after_a_line_and_fits_when_signed(hook, monkeypatch):
    monkeypatch.setenv("BOT_SECRET", "SECabc")
    send(to(hook, "feishu", secret_variable="BOT_SECRET"), '"台风" 季\n' * 5000, {})
    assert 19_000 < hook.sizes[0] <= 20_000
    assert hook.bodies[0]["content"]["text"].endswith("季\n…")
    for start in ("", "a", "ab"):
        assert chat_text("wecom", start + "e\u0301" * 1000).endswith("e\u0301…")


def characters(text):
    return len(text) + sum(ord(character) > 0xFFFF for character in text)


def visible(text):
    return text.replace(INVISIBLE, "")


# The limit, the size that it is on, and what a reader sees.
LIMITS = {
    "slack": (40_000, characters, html.unescape),
    "discord": (2_000, characters, lambda text: re.sub(r"\\(.)", r"\1", text)),
    "telegram": (4_096, characters, visible),
    "wecom": (2_048, lambda text: len(text.encode()), visible),
    "dingtalk": (19_900, lambda text: len(json.dumps(text, ensure_ascii=False).encode()), visible),
}
PIECES = [*'a 茶😀\n"\\&<>@*_#\x01', "&amp;", "](", "1. ", "https://a.test/b_c"]


@given(
    st.sampled_from(sorted(LIMITS)),
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join),
    st.floats(0, 1.2),
)
def test_any_text_fits_and_reads_as_it_was_written(service, piece, share):
    limit, size, seen = LIMITS[service]
    text = piece * (1 + int(limit * share) // len(piece))
    sent = chat_text(service, text, "维基")
    assert size(sent) <= limit
    assert f"维基 {text}".startswith(seen(sent).removesuffix("…"))
    assert seen(sent) == f"维基 {text}" or (sent.endswith("…") and size(sent) > limit * 0.7)
    assert service == "discord" or not re.search(r"<[\w@]", sent)
