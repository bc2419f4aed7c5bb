from datetime import timedelta

from django.utils import timezone

from advice.events.runs import PATIENCE
from ingest.tasks import work


def test_a_run_finishes_again_only_when_its_verdict_changes(ci):
    ci.run(0, {"gemm": "passed"}, run="1", source="a")
    ci.run(0, {"fft": "passed"}, run="1", source="b")
    change = {"run": "2", "pr": "7", "branch": "topic"}
    ci.run(1, {"gemm": "failed"}, **change)
    ci.run(1, {"gemm": "failed"}, **change, attempt=2)
    ci.run(1, {"gemm": "passed"}, **change, attempt=3)
    assert [(event.title, event.details, event.state) for event in ci.finished()] == [
        ("Run of main c0 passed on cpu", "2 tests.", "passed"),
        ("Pull request 7 failed on cpu", "2 tests, of which 1 failed: gemm.", "failed"),
        ("Pull request 7 passed on cpu", "2 tests.", "passed"),
    ]


def test_a_missing_shard_is_waited_for_an_hour_longer_than_the_lanes_tests_take(ci, monkeypatch):
    for number in (0, 1):
        ci.run(number, {"gemm": "failed" if number == 0 else "passed"}, run=number + 1, shard="1/2")
    assert ci.finished() == []
    ci.run(0, {"fft": "passed"}, run=1, shard="2/2")
    ci.run(2, {"long": ("passed", 7200)})
    ci.run(1, {"fft": "passed"}, run=2, shard="1/2", source="fft")
    now = timezone.now()
    for waited, finished in ((PATIENCE * 2, 2), (PATIENCE + timedelta(hours=2, minutes=1), 3)):
        monkeypatch.setattr(timezone, "now", lambda waited=waited: now + waited)
        work()
        assert len(ci.finished()) == finished
    assert [event.state for event in ci.finished()] == ["failed", "passed", "incomplete"]
