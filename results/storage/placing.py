"""Which run a report belongs to, and whether that run has it already."""

from datetime import timedelta

from django.db.models import Q

from results.models import Lane, Report, Run
from results.models.runs import red_in
from results.storage.arrays import digest_of
from results.storage.arrival import Arrival
from results.storage.regrouping import Piece, place_among
from results.storage.sql import rows

LONGEST_WAIT_FOR_A_RERUN = timedelta(hours=6)


def fingerprint(lane: Lane, arrival: Arrival) -> int:
    return digest_of(lane.id, arrival.source, arrival.shard, arrival.attempt, arrival.content_digest)


def occasion(lane: Lane, arrival: Arrival) -> int | None:
    return digest_of(lane.id, arrival.occasion) if arrival.occasion else None


def earlier_copy(lane: Lane, arrival: Arrival) -> Report | None:
    if not rows("SELECT 1 FROM results_report WHERE fingerprint = %s", fingerprint(lane, arrival)):
        return None
    copies = Report.objects.filter(_compatible(arrival, "run__"), fingerprint=fingerprint(lane, arrival))
    if not arrival.run:
        if arrival.occasion:
            copies = copies.filter(occasion=occasion(lane, arrival))
        if not arrival.occasion_may_be_reused:
            copies = copies.filter(run__commit=arrival.commit)
    return next(iter(copies.defer("cases")[:1]), None)


def run_for(lane: Lane, arrival: Arrival) -> Run:
    """The run, with what this report adds to its identity. It is not saved."""
    run = _existing_run(lane, arrival) or Run(
        project_id=lane.project_id, key=arrival.run, trial=arrival.trial, started=arrival.started, at=arrival.started
    )
    run.lane = lane
    run.commit, run.branch, run.pr = run.commit or arrival.commit, run.branch or arrival.branch, run.pr or arrival.pr
    return run


def _compatible(arrival: Arrival, prefix: str = "") -> Q:
    query = Q((f"{prefix}key", arrival.run), (f"{prefix}trial", arrival.trial))
    for field in ("commit", "branch", "pr"):
        value = getattr(arrival, field)
        if field == "pr" and not arrival.submitted:  # only some parts of a CDash submission name the change
            query &= Q((f"{prefix}pr", value))
        elif value:
            query &= Q((f"{prefix}{field}__in", (value, "")))
    return query


def _existing_run(lane: Lane, arrival: Arrival) -> Run | None:
    # With no order to tempt it, the planner goes by the key however long the lane's history is.
    if arrival.run and not rows("SELECT 1 FROM results_run WHERE lane_id = %s AND key = %s", lane.id, arrival.run):
        return None
    runs = Run.objects.filter(_compatible(arrival), lane=lane).order_by("-started", "-id")
    if arrival.run:
        return next(iter(runs), None)
    if arrival.occasion and (arrival.submitted or not arrival.commit):
        reports = Report.objects.filter(occasion=occasion(lane, arrival))
        if run := runs.filter(id__in=list(reports.values_list("run", flat=True).distinct())).first():
            return None if arrival.occasion_may_be_reused and _is_a_whole_new_run(run, arrival) else run
    if not arrival.commit:
        return None
    piece = Piece(
        0, 0, arrival.started, occasion(lane, arrival), arrival.source, arrival.shard, arrival.attempt, arrival.holds
    )
    return place_among(runs.filter(project_id=lane.project_id, commit=arrival.commit, pr=arrival.pr), piece)


def _is_a_whole_new_run(run: Run, arrival: Arrival) -> bool:
    """`--rerun-failed` follows soon, with only the failures. Any other report may well be of newer code."""
    if arrival.holds != Report.Holds.RESULTS or arrival.attempt > 1:
        return False
    earlier = run.reports.filter(holds=arrival.holds, source=arrival.source, shard=arrival.shard).order_by("-id")
    return any(
        sum(arrival.counts.values()) > red_in(counts) or abs(arrival.started - started) > LONGEST_WAIT_FOR_A_RERUN
        for counts, started in earlier.values_list("counts", "started")[:1]
    )
