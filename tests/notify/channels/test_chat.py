"""What Apprise really puts on the wire, for addresses as each service hands them out."""

import json
import re
from datetime import timedelta
from email.utils import format_datetime
from urllib.parse import unquote_plus

import pytest
from django.utils import timezone

from notify.channels.chat import send_chat
from notify.channels.destinations import EMAIL, WEBHOOK, destination_of
from notify.channels.failures import BadAddressError, NotSentError, retry_after
from notify.channels.markup import INVISIBLE
from notify.channels.message import Message
from notify.channels.services import SERVICES
from tests.notify.receiver import SLACK
from tests.stand_ins.server import Reply

TEAMS_QUERY = "triggers/manual/paths/invoke?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=hunter2-_x"
TEAMS = f"https://default1a.2b.environment.api.powerplatform.com:443/powerautomate/automations/direct/workflows/0a1b/{TEAMS_QUERY}"
DISCORD = "https://discord.com/api/webhooks/123456789012345678/hunter2-_hunter2"
MATTERMOST = "https://chat.example.org/mm/hooks/hunter2hunter2hunter2hunte"
HANDED_OUT = {
    SLACK: "Slack",
    "https://hooks.slack.com/triggers/T0AAAAAAA/1234567890123/0a1b2c3d4e5f": "Slack",
    TEAMS: "Teams",
    TEAMS.replace("/direct/", "/direct/cu/07/"): "Teams",
    f"https://prod-12.westeurope.logic.azure.com:443/workflows/0a1b/{TEAMS_QUERY}": "Teams",
    DISCORD: "Discord",
    f"{DISCORD}?thread_id=42": "Discord",
    MATTERMOST: "Mattermost",
    f"https://chat.example.org:3000/hooks/{'0a1b' * 6}/{'Ab3' * 16}": "Rocket.Chat",
    "https://chat.googleapis.com/v1/spaces/AAAA/messages?key=hunter2&token=abc%3D": "Google Chat",
    "https://open.feishu.cn/open-apis/bot/v2/hook/0a1b2c3d-1111-2222-3333-444455556666": "Feishu",
    "https://open.larksuite.com/open-apis/bot/v2/hook/0a1b2c3d-1111-2222-3333-444455556666": "Lark",
    "https://oapi.dingtalk.com/robot/send?access_token=0a1b2c": "DingTalk",
    "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=0a1b-2c": "WeCom",
}
IN_APPRISES_FORM = {
    "slack://xoxb-1234-hunter2/#ci": "Slack",
    "rockets://abc123/def456@chat.example.org/#ci": "Rocket.Chat",
    f"zulip://bot@example/{'a' * 32}/ci": "Zulip",
    "tgram://123456789:hunter2/-1001234": "Telegram",
    "ntfys://push.example.org/ci": "ntfy",
    "gotifys://push.example.org/Ahunter2": "Gotify",
    f"pover://{'u' * 30}@{'a' * 30}": "Pushover",
    "jsons://example.org/in": "Apprise JSON",
}
LINK = "https://lanewatch.example.org/p/numkern/tests/1/"
HOSTILE = (
    "Typed<float>.a_b_c *bold* @channel @everyone <!here> <@U123> <#C1> <at>Ann</at> <users/all> ``` & &amp;\n"
    "[here](https://evil.example/x) <https://evil.example|here> www.evil.example {{DATE(2027-01-01T00:00:00Z)}} </pre>"
)
LIVE_MARKUP = r"@channel|@everyone|<!here|<@U|<#C|<at>|<users/|https://evil|www\.evil"


def send(address, text=HOSTILE):
    destination = destination_of(address)
    send_chat(destination.service, destination.address, Message("[numkern] Broke", text, LINK))


def visible(text):
    return text.replace(INVISIBLE, "")


def test_every_service_is_tried_here():
    assert {*HANDED_OUT.values(), *IN_APPRISES_FORM.values()} == {service.name for service in SERVICES}


@pytest.mark.parametrize(("address", "name"), (HANDED_OUT | IN_APPRISES_FORM).items())
def test_one_request_goes_to_the_address_with_our_link_and_nothing_live(receiver, address, name):
    if address != SLACK:
        receiver.reply = Reply({"ok": True, "code": 0, "errcode": 0})
    assert destination_of(f" {address}\n").channel == name
    send(address, HOSTILE + " long é<&" * 2000)

    [request] = receiver.requests
    is_json = request.body.startswith(b"{")
    body = json.dumps(request.json, ensure_ascii=False) if is_json else unquote_plus(request.body.decode())
    assert LINK in body and "a_b_c" in body and len(body.encode()) < 8100
    assert not re.search(LIVE_MARKUP, body)
    if address in HANDED_OUT:
        place, _, query = address.partition("?")
        assert request.headers["Meant-For"] + request.path.rstrip("/") == place
        assert request.query == dict(map(unquote_plus, pair.split("=")) for pair in query.split("&") if pair)


def test_slack_gets_the_text_as_plain_text(receiver):
    send(SLACK)
    [attachment] = receiver.bodies[0]["attachments"]
    ours, theirs = (block["text"] for block in attachment["blocks"])
    assert ours["text"] == f"*[numkern] Broke*  <{LINK}|Open in Lanewatch>"
    assert theirs["type"] == "plain_text"
    assert visible(theirs["text"]) == HOSTILE.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    assert "<" not in attachment["fallback"]


def test_teams_gets_the_text_in_runs_which_read_no_markdown(receiver):
    send(TEAMS)
    card = receiver.bodies[0]["attachments"][0]["content"]
    runs = [run for block in card["body"] for run in block["inlines"]]
    assert {run["type"] for run in runs} == {"TextRun"}
    assert [visible(run["text"]) for run in runs] == ["[numkern] Broke", *HOSTILE.split("\n")]
    assert "{{" not in runs[-1]["text"] and "entities" not in card["msteams"]


@pytest.mark.parametrize(("address", "field"), [(DISCORD, "content"), (MATTERMOST, "text")])
def test_markdown_gets_the_text_in_a_block_that_it_cannot_leave(receiver, address, field):
    send(address)
    before, inside, after = receiver.bodies[0][field].split("```")
    assert (before, visible(inside).split(), after) == ("[numkern] Broke\n", HOSTILE.split(), f"\n{LINK}")
    assert address != DISCORD or receiver.bodies[0]["allowed_mentions"] == {"parse": []}


def test_telegram_gets_the_text_escaped(receiver):
    receiver.reply = Reply({"ok": True})
    send("tgram://123456789:hunter2/-1001234", "a<b>&amp;</pre>\nc")
    assert receiver.bodies[0]["text"] == f"[numkern] Broke\n<pre>a&lt;b&gt;&amp;amp;&lt;/pre&gt;\nc</pre>\n{LINK}"


@pytest.mark.parametrize("address", [SLACK, TEAMS, DISCORD, MATTERMOST])
def test_a_rate_limit_comes_back_at_once_with_its_wait_and_without_the_answer(receiver, address, caplog):
    receiver.reply = Reply(b"private hunter2", 429, {"Retry-After": "120"})
    with pytest.raises(NotSentError) as failure:
        send(address)
    assert (failure.value.retry_after, len(receiver.requests)) == (timedelta(seconds=120), 1)
    assert "hunter2" not in f"{failure.value}{caplog.text}"


def test_a_refusal_with_status_200_is_a_failure(receiver):
    receiver.reply = Reply({"ok": False, "error": "channel_not_found"})
    with pytest.raises(NotSentError, match="Slack did not accept"):
        send("slack://xoxb-1234-hunter2/#ci")


def test_retry_after_is_seconds_or_a_date():
    in_an_hour = format_datetime(timezone.now() + timedelta(hours=1), usegmt=True)
    assert timedelta(minutes=59) < retry_after(in_an_hour) <= timedelta(hours=1)
    headers = ("1.5", "1e99", "-3", "nan", "", "soon", "Thu, 01 Jan 1970 00:00:00 GMT")
    assert [retry_after(header).total_seconds() for header in headers] == [1.5, 86400, 0, 0, 0, 0, 0]


def test_anything_else_is_an_email_address_or_a_signed_webhook():
    pasted = ("ann@example.org", "HTTPS://example.org/hooks/ci", "https://notslack.com/services/A/B/C")
    assert [destination_of(address).channel for address in pasted] == [EMAIL, WEBHOOK, WEBHOOK]


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        *((f"{scheme}://hunter2", "kind of address") for scheme in ("syslog", "dbus", "macosx", "file", "mailto")),
        (f"{SLACK}?template=/tmp/hunter2", "option"),
        (f"{TEAMS}&TEMPLATE=/tmp/hunter2", "option"),
        (f"{DISCORD}?ping=everyone;%74emplate=hunter2", "option"),
        ("ntfys://push.example.org/ci?attach=hunter2", "option"),
        ("https://hooks.slack.com/services/hunter2", "not a whole address of Slack"),
        ("tgram://hunter2", "not a whole address"),
        ("https://corp.webhook.office.com/webhookb2/hunter2", "retired"),
        ("http://127.0.0.1:9/hunter2", "private"),
        ("http://[::1]/hunter2", "private"),
        ("json://localhost/hunter2", "private"),
        ("hunter2@localhost", "private"),
        ("hunter2@[127.0.0.1]", "private"),
        ("https://example.org:hunter2/", "port"),
        ("https://[hunter2", "host"),
        ("https://example..org/hunter2", "host"),
        ("https://example.org/hunter2 https://example.org/b", "one address"),
        ("hunter2@example.org, b@example.org", "one email address"),
        ("hooks.slack.com/services/hunter2", "whole address"),
    ],
)
def test_a_bad_address_is_refused_with_its_cause_and_is_not_quoted(address, cause):
    with pytest.raises(BadAddressError, match=cause) as refusal:
        destination_of(address)
    assert "hunter2" not in str(refusal.value)
