"""The queue, against receivers that are down, slow or choosy."""

from datetime import timedelta
from functools import partial

import pytest
from standardwebhooks import Webhook

from notify.channels.destinations import destination_of
from notify.outgoing.guard import guarded
from notify.rules.editing import drop_what_waited, save_rule
from notify.rules.matching import queue_new_events
from notify.rules.sending import claim_rule
from notify.rules.tasks import send_notifications
from results.models import Project
from tests.notify.outgoing.servers import raw_server
from tests.notify.receiver import SLACK, WEBHOOK
from tests.notify.rules.driving import RULES, end, happen, later, log, pass_time, states
from tests.served import free_port
from tests.stand_ins.server import Reply

HOUR = timedelta(hours=1)


def slack_texts(receiver):
    return [body["attachments"][0]["blocks"][1]["text"]["text"] for body in receiver.bodies]


def test_a_webhook_verifies_and_keeps_its_id_when_tried_again(api, project, receiver):
    rule = api.post(RULES, name="bot", address=WEBHOOK)
    receiver.fail(Reply(b"hunter2", 503))
    end(project, happen(project, "é broke", first_bad_commit="c3"))
    send_notifications()
    assert [(row["state"], row["note"]) for row in log(api, rule)] == [
        ("waiting", "The receiver answered with status 503."),
        ("waiting", ""),
    ]
    later(timedelta(seconds=6))

    bodies = [Webhook(rule["signing_secret"]).verify(one.body, dict(one.headers)) for one in receiver.requests]
    assert [body["type"] for body in bodies] == ["broke", "broke", "recovered"]
    assert (bodies[0]["data"]["title"], bodies[0]["data"]["first_bad_commit"]) == ("é broke", "c3")
    first, again, other = (request.headers["webhook-id"] for request in receiver.requests)
    assert first == again != other


@pytest.mark.parametrize("address", [WEBHOOK, SLACK])
def test_retry_after_holds_back_even_a_test(api, project, receiver, address):
    rule = api.post(RULES, name="busy", address=address)
    receiver.fail(Reply(b"", 429, {"Retry-After": "7200"}))
    happen(project)
    send_notifications()
    api.post(f"{RULES}{rule['id']}/test/")
    later(HOUR)
    assert len(receiver.requests) == 1
    later(HOUR)
    assert states(api, rule) == ["sent", "sent"]


def test_the_claim_of_a_killed_worker_runs_out(api, project, receiver):
    rule = api.post(RULES, name="bot", address=WEBHOOK)
    happen(project)
    queue_new_events()
    assert claim_rule()
    send_notifications()
    assert states(api, rule) == ["waiting"]
    assert api.list(RULES)[0]["warnings"] == []
    pass_time(timedelta(minutes=2))
    assert "workers or the scheduler may be down" in api.list(RULES)[0]["warnings"][0]
    send_notifications()
    assert states(api, rule) == ["sent"]


def test_one_projects_rules_leave_threads_for_another(api, project, monkeypatch):
    monkeypatch.setattr("notify.rules.sending.OF_A_PROJECT_AT_ONCE", 2)
    other = Project.objects.create(slug="other", name="Other")
    for place, owner in enumerate([project, project, project, other]):
        fields = {"name": str(place), "address": destination_of(WEBHOOK), "events": ["broke"]}
        save_rule(owner, None, fields, "ann").deliveries.create(kind="test")
    assert [rule.name for rule in iter(claim_rule, None)] == ["0", "1", "3"]


def test_receivers_that_are_down_or_trickle_say_so_and_stop_no_other(api, project, receiver, monkeypatch, caplog):
    monkeypatch.setattr("notify.channels.failures.guarded", partial(guarded, seconds=0.3))
    with raw_server(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n", b"x") as (url, _):
        down = f"127.0.0.1:{free_port()}/hunter2"
        addresses = (f"http://{down}", f"json://{down}", url.replace("http", "json"), SLACK)
        rules = [api.post(RULES, name=str(place), address=address) for place, address in enumerate(addresses)]
        happen(project)
        send_notifications()
    assert [states(api, rule) for rule in rules] == [["waiting"], ["waiting"], ["waiting"], ["sent"]]
    errors = [rule["error"] for rule in api.list(RULES)]
    assert errors[0] == errors[1] and "cannot be reached" in errors[0] and "did not arrive" in errors[2]
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize("scheme", ["http", "json"])
def test_a_private_address_is_reached_neither_by_another_spelling_nor_by_a_redirect(api, receiver, scheme, settings):
    with raw_server(host="127.0.0.2") as (private, reached):
        receiver.reply = Reply(b"", 307, {"Location": private})
        for name, url in {"spelled": private.replace("127.0.0.2", "127.0.0.0x2"), "redirects": receiver.url}.items():
            rule = api.post(RULES, name=name, address=url.replace("http", scheme))
            api.post(f"{RULES}{rule['id']}/test/")
    spelled, redirects = api.list(RULES)
    assert reached == [] and "private" in spelled["error"] and "Redirects" in redirects["error"]


def test_a_burst_is_one_summary_and_a_stream_is_paced(api, project, receiver):
    api.post(RULES, name="chat", address=SLACK)
    for number in range(40):
        happen(project, f"burst {number}", last_good_commit="c2" if number else "", first_bad_commit=f"c{3 + number}")
    send_notifications()
    for number in range(10):
        happen(project, f"stream {number}")
        send_notifications()
    summary, *singles = slack_texts(receiver)
    assert summary.startswith("Broke: 40\n- burst 0 (since c3)\n- burst 1 (c2..c4)\n")
    assert summary.endswith("and 30 more")
    assert singles == [f"stream {number}" for number in range(4)]
    later(timedelta(minutes=5))
    assert [text.split("\n")[0] for text in slack_texts(receiver)[5:]] == ["Broke: 6"]


def test_what_broke_between_the_same_commits_is_one_message_to_people(api, project, receiver):
    api.post(RULES, name="chat", address=SLACK)
    commits = {"last_good_commit": "c2", "first_bad_commit": "c3"}
    gemm = happen(project, "gemm broke", test_ids=[1, 2], **commits)
    happen(project, "conv broke", last_good_commit="c3", first_bad_commit="c4")
    gemv = happen(project, "gemv broke", test_ids=[3], lanes=["gpu"], **commits)
    send_notifications()
    for start in (gemm, gemv):
        happen(project, "it passes again", "recovered", ends=start, **commits)
    send_notifications()
    assert slack_texts(receiver) == [
        "3 tests broke on cpu and gpu (c2..c3)\n- gemm broke\n- gemv broke",
        "conv broke",
        "2 breakages (c2..c3) are over\n- it passes again\n- it passes again",
    ]


def test_a_chat_that_comes_back_after_a_day_gets_one_message(api, project, receiver):
    api.post(RULES, name="chat", address=SLACK)
    receiver.fail(Reply(b"", 500))
    over = happen(project, "over")
    send_notifications()
    end(project, over)
    happen(project, "lasting")
    queue_new_events()
    later(24 * HOUR)
    assert slack_texts(receiver)[1:] == ["Broke: 1; Broke, and is over: 1\n- lasting\n- Over already: over"]


def test_what_is_refused_or_given_up_blocks_nothing_and_its_end_is_not_sent(api, project, receiver):
    rule = api.post(RULES, name="bot", address=WEBHOOK)
    receiver.fail(Reply(b"", 400))
    receiver.fail(Reply(b"", 404))
    end(project, happen(project))
    end(project, happen(project))
    send_notifications()
    happen(project)
    later(80 * HOUR)
    assert states(api, rule) == ["failed", "dropped", "failed", "failed", "sent"]


def test_a_payload_that_always_fails_lets_later_ones_by(api, project, receiver):
    rule = api.post(RULES, name="bot", address=WEBHOOK)
    receiver.act = lambda request: Reply(b"", 500 if b"poison" in request.body else 204)
    happen(project, "poison")
    happen(project)
    for _ in range(6):
        later(HOUR)
    assert states(api, rule) == ["waiting", "sent"]


def test_a_program_that_was_down_gets_its_events_in_order(api, project, receiver):
    api.post(RULES, name="bot", address=WEBHOOK)
    receiver.reply = Reply(b"", 500)
    end(project, happen(project, "gemm broke"))
    happen(project, "gemm broke again")
    for _ in range(7):
        later(HOUR)
    receiver.reply = Reply(b"", 204)
    receiver.requests.clear()
    later(HOUR)
    titles = [body["data"]["title"] for body in receiver.bodies]
    assert titles == ["gemm broke", "gemm passes again", "gemm broke again"]


def test_an_email_waits_for_the_mail_server_and_keeps_its_reply_private(api, project, smtp):
    rule = api.post(RULES, name="Ann", address="ann@example.org")
    smtp.refused = {"ann@example.org"}
    happen(project, "a\r\nBcc: eve@example.org <b>&")
    send_notifications()
    assert log(api, rule)[0]["note"] == "The mail server refused the email."
    smtp.refused = set()
    later(HOUR)
    [email] = smtp.messages
    assert (email["Subject"], email["Bcc"]) == ("[numkern] Broke: a Bcc: eve@example.org <b>&", None)
    assert email.get_content_type() == "text/plain" and "<b>&" in email.get_content()


def test_under_another_key_messages_wait_for_the_old_one_or_a_new_address(api, project, receiver, settings):
    rule = api.post(RULES, name="chat", address=SLACK)
    settings.SECRET_KEY = "another"
    happen(project)
    send_notifications()
    assert "another secret key" in api.list(RULES)[0]["warnings"][0] and states(api, rule) == ["waiting"]
    api.call("PATCH", f"{RULES}{rule['id']}/", {"address": SLACK})
    send_notifications()
    assert states(api, rule) == ["sent"]


def test_a_restore_sends_nothing_that_waited(api, project, receiver):
    rule = api.post(RULES, name="bot", address=WEBHOOK)
    happen(project)
    queue_new_events()
    happen(project)
    drop_what_waited()
    send_notifications()
    assert (states(api, rule), receiver.requests) == (["dropped"], [])


def test_an_event_can_be_deleted_while_its_delivery_waits(api, project, receiver):
    rule = api.post(RULES, name="chat", address=SLACK)
    event = happen(project)
    queue_new_events()
    event.delete()
    send_notifications()
    assert (states(api, rule), receiver.requests) == (["dropped"], [])


def test_a_test_does_not_wait_for_the_next_try_and_its_success_frees_the_rest(api, project, receiver):
    rule = api.post(RULES, name="chat", address=SLACK)
    receiver.fail(Reply(b"", 500))
    happen(project)
    send_notifications()
    api.post(f"{RULES}{rule['id']}/test/")
    assert states(api, rule) == ["sent", "sent"]
