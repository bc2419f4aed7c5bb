"""Tells that a run has finished: once its verdict is settled, and again if a later report changes that verdict.

Storing an upload does none of this. The lane's analysis queues the runs that have had reports, and a worker then looks
at many of them at a time.
"""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from advice.events.quiet import Arrival
from advice.events.telling import head_run
from advice.events.writing import write_events
from advice.gating.status import STILL_READING, Status, statuses_of
from advice.gating.unread import FindUnread
from advice.models import Event, EventKind, UnsettledRun
from advice.refresh.progress import not_yet_analysed
from advice.signals import runs_unfinished
from results.arrays import digest_of
from results.identity.runner_names import runner_names
from results.models import Lane, Report, Run
from results.runs.entries import IS_RED
from results.runs.reading import load_results
from results.sql import Lock, is_passing_trouble, rows, try_lock

RUNS_A_TURN = 200
NAMED_FAILURES = 3
SOON = timedelta(seconds=5)
# A run with one of these gaps says that more is to come. It is finished as it stands if nothing does for this long,
# beyond the time that its lane's tests take: the client lists a job's tests before it runs them.
AWAITED_GAPS = (Run.Gap.MISSING_SHARD, Run.Gap.UNANSWERED, Run.Gap.NO_RESULTS)
PATIENCE = timedelta(hours=1)
LONGEST_JOB = timedelta(hours=6)  # as on GitHub Actions
RUNS_TIMED = 50

QUEUE_ARRIVALS = """
    WITH arrived AS (
        SELECT run.id, max(report.received_at) AS last_report_at
        FROM results_report report JOIN results_run run ON run.id = report.run_id
        WHERE report.id > %s AND run.lane_id = %s GROUP BY run.id
    ), queued AS (
        INSERT INTO results_unsettledrun (run_id, look_at) SELECT id, %s FROM arrived
        ON CONFLICT (run_id) DO UPDATE SET look_at = excluded.look_at
    )
    SELECT id, imported, started, received_at, last_report_at FROM results_run JOIN arrived USING (id)
"""
logger = logging.getLogger(__name__)


def queue_arrivals(lane: Lane) -> list[Arrival]:
    """The runs that have had a report since the lane's last analysis. Call it under `project_lock`."""
    return [
        Arrival(Run(id=run_id, imported=imported, started=started, received_at=received_at), last_report_at)
        for run_id, imported, started, received_at, last_report_at in rows(
            QUEUE_ARRIVALS, lane.analysed_through, lane.id, timezone.now()
        )
    ]


def tell_finished_runs(find_unread: FindUnread) -> bool:
    """Looks at some of the queued runs, the newest first, and waits for no lock. Whether there may be more."""
    due = UnsettledRun.objects.filter(look_at__lte=timezone.now(), run__project__deleted_at=None)
    by_project = defaultdict(list)
    for run_id, project_id in due.order_by("-run").values_list("run", "run__project")[:RUNS_A_TURN]:
        by_project[project_id].append(run_id)
    looked_at = 0
    for project_id, run_ids in by_project.items():
        runs = Run.objects.filter(id__in=run_ids).select_related("lane", "project").order_by("id")
        try:
            with transaction.atomic():
                if try_lock(Lock.WRITE, project_id):
                    _look_at(list(runs), find_unread)
                    looked_at += len(run_ids)
        except Exception as error:
            if is_passing_trouble(error):
                raise
            logger.exception("The verdicts of runs %s could not be told", run_ids)
            # They go to the back, so that they hold up neither other runs nor the worker's other jobs.
            UnsettledRun.objects.filter(run__in=run_ids).update(look_at=timezone.now() + PATIENCE)
    return looked_at == RUNS_A_TURN


def _look_at(runs: Sequence[Run], find_unread: FindUnread) -> None:
    """`runs` are of one project."""
    if not runs:
        return
    now, unanalysed = timezone.now(), not_yet_analysed(runs)
    last_report_at = dict(Report.objects.filter(run__in=runs).values_list("run").annotate(Max("received_at")))
    settled, later, unfinished = [], [], []
    for status in statuses_of(runs[0].project, runs, find_unread):
        run = status.run
        if run.id in unanalysed or STILL_READING in status.note:
            later.append(UnsettledRun(run=run, look_at=now + SOON))
        elif (until := _awaited_until(run, last_report_at)) and now < until:
            later.append(UnsettledRun(run=run, look_at=until))
            if Arrival(run, last_report_at[run.id]).is_news(run.lane):
                unfinished.append(run)
        elif run.gap != Run.Gap.ONLY_COVERAGE:
            settled.append(status)
    UnsettledRun.objects.filter(run__in=runs).delete()
    UnsettledRun.objects.bulk_create(later)
    if unfinished:
        runs_unfinished.send(None, project_id=runs[0].project_id, runs=unfinished)

    told = Event.objects.filter(run__in=[status.run for status in settled]).order_by("id")
    last_digest = dict(told.values_list("run", "verdict_digest"))
    failing = _failing_tests([status.run for status in settled])
    news = [status for status in settled if _digest(status, failing[status.run.id]) != last_digest.get(status.run.id)]
    names = _names_by_lane(news, failing)
    events = []
    for status in news:
        run, test_ids = status.run, failing[status.run.id]
        is_news = Arrival(run, last_report_at[run.id]).is_news(run.lane)
        event = Event(
            kind=EventKind.RUN_FINISHED,
            at=now if is_news else run.started,
            quiet=not is_news,
            lanes=[run.lane.name],
            test_ids=test_ids,
            run=run,
            state=status.state,
            verdict_digest=_digest(status, test_ids),
        )
        head_run(event, status, [names[run.lane][test_id] for test_id in test_ids[:NAMED_FAILURES]])
        events.append(event)
    write_events(runs[0].project_id, events)


def _awaited_until(run: Run, last_report_at: Mapping[int, datetime]) -> datetime | None:
    """None if nothing says that more of it is to come."""
    if run.gap not in AWAITED_GAPS or run.fault or run.imported:
        return None
    lately = run.lane.runs.order_by("-started").values_list("seconds", flat=True)[:RUNS_TIMED]
    return last_report_at[run.id] + PATIENCE + min(timedelta(seconds=max(lately, default=0)), LONGEST_JOB)


def _digest(status: Status, failing: Sequence[int]) -> int:
    """More passes leave a verdict as it is, unless it is on a change, and so tells what tests were added or dropped."""
    run = status.run
    return digest_of(status.state.value, status.note, 0 if run.is_main and not run.pr else run.total, *failing)


def _failing_tests(runs: Sequence[Run]) -> defaultdict[int, list[int]]:
    results = load_results((run.id for run in runs if run.red), durations=False)
    return defaultdict(list, {pk: sorted(one.tests[IS_RED[one.outcomes]].tolist()) for pk, one in results.items()})


def _names_by_lane(statuses: Sequence[Status], failing: dict[int, list[int]]) -> dict[Lane, dict[int, str]]:
    wanted: dict[Lane, set[int]] = defaultdict(set)
    for status in statuses:
        wanted[status.run.lane].update(failing[status.run.id][:NAMED_FAILURES])
    return {
        lane: {test_id: names.shown for test_id, names in runner_names(lane, test_ids).items()}
        for lane, test_ids in wanted.items()
        if test_ids
    }
