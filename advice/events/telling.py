"""What each event says, and where it links. The API, the pages, the email and chat all show these texts as they are."""

from collections.abc import Sequence
from datetime import date, datetime

from advice.gating.status import State, Status
from advice.models import Affected, Event, EventKind, Exclusion, Finding, Quarantine, Recommendation
from analytics.conclusions import How, Kind
from analytics.wording import count, short, some_of
from results.identity.labels import label, parameters_of
from results.models import Lane

NAME_LENGTH = 120
OWN_PAGE = ""  # see Event.link

# What a title says of its tests: of one, and of several.
OPENINGS: dict[str, tuple[str, str]] = {
    EventKind.BROKE: ("broke", "broke"),
    EventKind.BECAME_FLAKY: ("became flaky", "became flaky"),
    EventKind.NEARING_LIMIT: ("is at or near its time limit", "are at or near their time limits"),
    EventKind.EXCLUDED: ("was excluded", "were excluded"),
    EventKind.READY_TO_RETURN: ("is ready to return", "are ready to return"),
    EventKind.QUARANTINE_OVERDUE: ("is overdue for review in quarantine", "are overdue for review in quarantine"),
}
QUARANTINED = ("was quarantined", "were quarantined")
RELEASED = ("is out of quarantine", "are out of quarantine")
GOOD_ENDS: dict[str, tuple[str, str]] = {
    EventKind.BROKE: ("passes again", "pass again"),
    EventKind.BECAME_FLAKY: ("is no longer flaky", "are no longer flaky"),
    EventKind.NEARING_LIMIT: ("is clear of its time limit", "are clear of their time limits"),
    EventKind.EXCLUDED: ("runs again", "run again"),
}
OTHER_ENDS: dict[str, tuple[str, str]] = {
    Affected.Outcome.EXCLUDED: ("no longer runs", "no longer run"),
    Affected.Outcome.FLAKY: ("is flaky rather than broken", "are flaky rather than broken"),
    Affected.Outcome.GONE: ("is no longer watched", "are no longer watched"),
    Affected.Outcome.UNFOUNDED: ("is no longer flagged", "are no longer flagged"),
}
WHY_IT_ENDED: dict[str, str] = {
    Affected.Outcome.EXCLUDED: "It was switched off, not mended.",
    Affected.Outcome.FLAKY: "It passes and fails by turns, so no one commit may be to blame.",
    Affected.Outcome.GONE: "The test was removed, its exclusion was accepted as intended, or the lane was retired.",
    Affected.Outcome.UNFOUNDED: "The results behind it were deleted, or later ones put them right.",
}
CONDITIONS: dict[str, str] = {
    Kind.FLAKY: "flaky",
    Kind.BROKEN: "broken",
    Kind.TIMEOUT: "near its limit",
    Kind.HANG: "hanging",
    Kind.COLLISION: "colliding",
}
RUN_STATES = {State.PASSED: "passed", State.FAILED: "failed", State.INCOMPLETE: "is incomplete"}


def day(moment: date) -> str:
    return f"{moment.day} {moment:%b %Y}"


def shortened(name: str) -> str:
    """A long name loses its middle: typed tests differ at their ends."""
    name, half = " ".join(name.split()), NAME_LENGTH // 2
    return name if len(name) <= NAME_LENGTH else f"{name[:half]}…{name[-half:]}"


def head_opening(event: Event, lead: Affected) -> None:
    """Sets the title and the page, which follow the event as it widens. Its details stay those of its `lead`."""
    if event.kind == EventKind.LANE_LATE:
        event.title = _of_lanes(event, ("is late", "are late"))
    elif event.kind == EventKind.BROKE and not event.last_good_commit:  # they may never have passed
        event.title = _of_tests(event, lead, ("is broken", "are broken"))
    else:
        event.title = _of_tests(event, lead, QUARANTINED if _is_quarantine(lead) else OPENINGS[event.kind])
    event.page = _page_of(event)


def head_ending(ending: Event, lead: Affected) -> None:
    """`lead` is the row whose outcome speaks for the problem. Load it with its event."""
    is_well = lead.outcome == Affected.Outcome.WELL
    if lead.event.kind == EventKind.LANE_LATE:
        ending.title = _of_lanes(ending, ("runs again", "run again") if is_well else ("was retired", "were retired"))
    elif is_well:
        ending.title = _of_tests(ending, lead, RELEASED if _is_quarantine(lead) else GOOD_ENDS[lead.event.kind])
    else:
        ending.title = _of_tests(ending, lead, OTHER_ENDS[lead.outcome])
    ending.page = _page_of(ending)


def head_run(event: Event, status: Status, failing: Sequence[str]) -> None:
    """`failing` are the names of the first few tests that failed."""
    run = status.run
    if run.pr:
        subject = f"Pull request {run.pr}"
    else:
        subject = " ".join(filter(None, ("Trial of" if run.trial else "Run of", run.branch, short(run.commit))))
    event.title = f"{subject.removesuffix(' of')} {RUN_STATES[status.state]} on {run.lane.name}"
    event.page = f"runs/{run.id}/"
    tally = f"{count(run.total, 'test')}, of which {run.red:,} failed" if run.red else count(run.total, "test")
    if names := [shortened(name) for name in failing]:
        more = len(event.test_ids) - len(names)
        tally += f": {', '.join(names)}" + (f" and {more:,} more" if more else "")
    muted = "Every failure is muted." if run.red and status.state == State.PASSED else ""
    event.details = _sentences(f"{tally}.", muted, status.note)


def details_of_finding(finding: Finding, last_good_commit: str) -> str:
    """The summary of a broken test names its commit range already, if a pass is known."""
    commits = ""
    if finding.kind == Kind.HANG and last_good_commit and last_good_commit != finding.since_commit:
        commits = f"It passed at {short(last_good_commit)} and has timed out since {short(finding.since_commit)}."
    elif finding.kind == Kind.BROKEN and finding.since_commit and not last_good_commit:
        commits = f"It has failed since {short(finding.since_commit)}."
    cause = "" if finding.kind in (Kind.TIMEOUT, Kind.HANG) else finding.headline  # it would only say "Timeout"
    return _sentences(finding.summary, commits, cause)


def details_of_exclusion(exclusion: Exclusion, *, knows_other_lanes: bool = True) -> str:
    commit = f" (commit {short(exclusion.since_commit)})" if exclusion.since_commit else ""
    nowhere = "It runs on no lane." if exclusion.runs_nowhere and knows_other_lanes else ""
    return _sentences(f"{exclusion.how.capitalize()} since {day(exclusion.since)}{commit}.", nowhere, exclusion.reason)


def details_of_offer(advice: Recommendation) -> str:
    return _sentences(advice.reason, advice.steps)


def details_of_overdue(entry: Quarantine) -> str:
    owner = f" by {entry.owner}" if entry.owner else ""
    return _sentences(f"Was to be reviewed{owner} on {entry.review_on:%-d %b %Y}.", entry.reason)


def details_of_lateness(lane: Lane, last_run_at: datetime) -> str:
    return (
        f"{lane.name} last ran on {day(last_run_at)} at {last_run_at:%H:%M} UTC. Check that its CI job still uploads."
    )


def details_of_end(lead: Affected, passing_commit: str = "", switched_off: int = 0) -> str:
    """`switched_off` counts the problem's other tests that were excluded instead of getting well."""
    if lead.test_id is None:
        return f"Had been silent since {day(lead.since)}."
    was = f"Was {CONDITIONS.get(lead.condition, lead.condition)} from {day(lead.since)}."
    passes = f"It first passed again at {short(passing_commit)}." if passing_commit else ""
    others = f"Switched off, not mended: {count(switched_off, 'other test')}." if switched_off else ""
    return _sentences(was, passes, WHY_IT_ENDED.get(lead.outcome, ""), others)


def _is_quarantine(row: Affected) -> bool:
    return row.condition == How.QUARANTINED


def _of_tests(event: Event, lead: Affected, verbs: tuple[str, str]) -> str:
    others = len(event.test_ids) - 1
    assert lead.test_id
    name = label(lead.name, parameters_of([lead.test_id])[lead.test_id])
    subject = shortened(name) + (f" and {count(others, 'more test')}" if others else "")
    place = f" on {some_of(event.lanes)}" if event.lanes else ""
    return f"{subject} {verbs[others > 0]}{place}"


def _of_lanes(event: Event, verbs: tuple[str, str]) -> str:
    are_several = len(event.lanes) > 1
    return f"{'Lanes' if are_several else 'Lane'} {some_of(event.lanes)} {verbs[are_several]}"


def _page_of(event: Event) -> str:
    if event.kind == EventKind.QUARANTINE_OVERDUE:
        return "quarantine/"
    if not event.test_ids:
        return f"lanes/{event.lanes[0]}/" if len(event.lanes) == 1 else "lanes/"
    return f"tests/{event.test_ids[0]}/" if len(event.test_ids) == 1 else OWN_PAGE


def _sentences(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
