"""Finds the event for each trouble that a lane has not been told to have: its problem's, or else a new one."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from django.db.models import Exists, OuterRef

from advice.events.quiet import Occasion
from advice.events.troubles import Trouble
from advice.events.widening import add_to_events
from advice.models import Affected, Event, EventKind, Finding, SuggestedRename
from analytics.conclusions import How, Kind
from results.models import Run

# Trouble of these kinds is known by when it began. If that is unchanged, it is the trouble that was told before.
KNOWN_BY_THEIR_BEGINNING = (EventKind.BROKE, EventKind.EXCLUDED)


def join_events(occasion: Occasion, troubles: Sequence[Trouble]) -> list[Affected]:
    """Returns the rows that it adds."""
    troubles = _take_up_again(occasion, troubles)
    if not troubles:
        return []
    mended = _mended_by_later_commits(occasion, troubles)
    troubles = [one for one in troubles if one.kind != EventKind.BROKE or one.test_id not in mended]
    if occasion.lane.catching_up:
        _reopen_quiet_events(occasion, troubles)
    events = _OpenEvents(occasion, troubles)
    rows = [
        Affected(
            event=events.event_for(trouble),
            lane=occasion.lane,
            test_id=trouble.test_id,
            name=trouble.name,
            condition=trouble.condition,
            since=trouble.since,
            last_good_commit=trouble.last_good_commit,
            joined_at=occasion.date_of(trouble),
        )
        for trouble in troubles
    ]
    add_to_events(occasion.lane.project_id, rows)
    return rows


def _take_up_again(occasion: Occasion, troubles: Sequence[Trouble]) -> list[Trouble]:
    """Trouble may seem over and prove not to be, as when the run that passed is deleted. Returns the other troubles."""
    earlier = Affected.objects.filter(lane=occasion.lane, test__in={trouble.test_id for trouble in troubles})
    last_told = {(row.event.kind, row.test_id): row for row in earlier.select_related("event").order_by("id")}
    untold, again = [], []
    for trouble in troubles:
        row = last_told.get(trouble.key)
        if row and trouble.is_past:
            continue
        if row and trouble.kind in KNOWN_BY_THEIR_BEGINNING and _began_no_later(trouble, row):
            again.append(row)
        else:
            untold.append(trouble)
    Affected.objects.filter(id__in=[row.id for row in again]).update(left_at=None, outcome="")
    Event.objects.filter(id__in=[row.event_id for row in again]).update(ongoing=True)
    return untold


def _reopen_quiet_events(occasion: Occasion, troubles: Sequence[Trouble]) -> None:
    """Lanes catch up one by one, so an earlier one may have ended the event of a problem that this one shares.

    Nobody was told of that end. It is written again once this lane is rid of the problem too.
    """
    wanted = {(trouble.kind, trouble.problem_id) for trouble in troubles if not occasion.is_news(trouble)}
    ended = Event.objects.filter(problem__in={problem for _, problem in wanted} - {None}, quiet=True, ongoing=False)
    ended = ended.filter(written_at__gte=occasion.lane.hushed_at).exclude(endings__quiet=False)
    reopened = [pk for pk, kind, problem in ended.values_list("id", "kind", "problem") if (kind, problem) in wanted]
    Event.objects.filter(ends__in=reopened).delete()
    Event.objects.filter(id__in=reopened).update(ongoing=True)


def _began_no_later(trouble: Trouble, row: Affected) -> bool:
    if trouble.since == row.since:
        return trouble.last_good_commit == row.last_good_commit
    return trouble.since < row.since


def _mended_by_later_commits(occasion: Occasion, troubles: Sequence[Trouble]) -> set[int]:
    """A slow lane may reach a breakage that a quick one has seen come and go. It is news if it outlasts the fix."""
    broken = [trouble.test_id for trouble in troubles if trouble.kind == EventKind.BROKE and not trouble.is_past]
    if not broken or not occasion.main_runs or not (commit := occasion.main_runs[-1].commit):
        return set()
    of_the_commit = Run.objects.filter(project=occasion.lane.project_id, commit=commit, lane=OuterRef("lane"))
    failed_there_too = of_the_commit.filter(at__gte=OuterRef("since"), started__lt=OuterRef("closed_at"))
    passes_there = Affected.objects.filter(lane=OuterRef("lane"), test=OuterRef("test"), outcome=Affected.Outcome.WELL)
    over = Finding.objects.filter(Exists(failed_there_too), Exists(passes_there), test__in=broken, kind=Kind.BROKEN)
    return set(over.exclude(lane=occasion.lane).values_list("test", flat=True))


class _OpenEvents:
    """The ongoing events that some troubles may join, and those that were opened for them."""

    def __init__(self, occasion: Occasion, troubles: Sequence[Trouble]) -> None:
        self.occasion = occasion
        self.last_run_of = {run.commit: run for run in occasion.main_runs if run.commit}
        suggested = SuggestedRename.objects.current().filter(new__in={trouble.test_id for trouble in troubles})
        self.former_test = dict(suggested.values_list("new", "old"))
        self.of_problem: dict[Hashable, list[Event]] = defaultdict(list)
        self.of_test: dict[tuple[str, int], list[Event]] = defaultdict(list)
        wanted = {*(trouble.test_id for trouble in troubles), *self.former_test.values()}
        for event in Event.objects.filter(project=occasion.lane.project_id, ongoing=True).order_by("id"):
            self.of_problem[event.kind, event.problem_id].append(event)
            for test_id in wanted.intersection(event.test_ids):
                self.of_test[event.kind, test_id].append(event)

    def event_for(self, trouble: Trouble) -> Event:
        if renamed := self.of_test[trouble.kind, self.former_test.get(trouble.test_id, 0)]:
            return renamed[-1]
        # One test can be broken on two lanes for two reasons. Being flaky or slow on both is one piece of news.
        same_test = self._open_to(trouble, self.of_test[trouble.key])
        if same_test and trouble.kind not in KNOWN_BY_THEIR_BEGINNING:
            return same_test[-1]
        # What ended before it had a problem goes by when it began.
        of_problem = self.of_problem[trouble.kind, trouble.problem_id or trouble.since]
        candidates = self._open_to(trouble, of_problem)
        for event in reversed(candidates):
            if trouble.test_id in event.test_ids:
                return event
        if candidates and not self._is_a_further_breakage(trouble, candidates[-1]):
            return candidates[-1]
        of_problem.append(self._open(trouble))
        return of_problem[-1]

    def _open_to(self, trouble: Trouble, events: Sequence[Event]) -> list[Event]:
        """Those that it may join, the most fitting last.

        History joins no event that was announced: it would be announced to its own lane's readers, and would hold up
        the end. News may join a quiet event, whose problem is then an old one, unless a person's decision made it.
        """
        quiet, announced = [one for one in events if one.quiet], [one for one in events if not one.quiet]
        if not events or not self.occasion.is_news(trouble):
            return quiet
        return announced if trouble.condition == How.QUARANTINED else quiet + announced

    def _is_a_further_breakage(self, trouble: Trouble, event: Event) -> bool:
        """A test that still passed after the event was told broke by another commit, however alike its failure is."""
        if event.id is None or trouble.first_bad_commit == event.first_bad_commit:
            return False
        if trouble.last_good_commit == event.last_good_commit:
            return False
        last_pass = self.last_run_of.get(trouble.last_good_commit)
        return last_pass is not None and last_pass.started > event.at

    def _open(self, trouble: Trouble) -> Event:
        return Event(
            kind=trouble.kind,
            at=self.occasion.date_of(trouble),
            quiet=not self.occasion.is_news(trouble),
            details=trouble.details,
            problem_id=trouble.problem_id,
            first_bad_commit=trouble.first_bad_commit,
            last_good_commit=trouble.last_good_commit,
            ongoing=True,
        )
