"""Which run a report belongs to, and whether that run has it already."""

from django.db.models import Q

from results.models import Lane, Report, Run
from results.models.runs import red_in
from results.storage.arrays import digest_of
from results.storage.arrival import Arrival

NEWEST_CANDIDATES = 50  # of a commit that a lane runs again and again


def fingerprint(lane: Lane, arrival: Arrival) -> int:
    return digest_of(lane.id, arrival.source, arrival.shard, arrival.attempt, arrival.content_digest)


def occasion(lane: Lane, arrival: Arrival) -> int | None:
    return digest_of(lane.id, arrival.occasion) if arrival.occasion else None


def earlier_copy(lane: Lane, arrival: Arrival) -> Report | None:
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
    run.committed = min(filter(None, (run.committed, arrival.committed)), default=None)
    return run


def _compatible(arrival: Arrival, prefix: str = "") -> Q:
    query = Q((f"{prefix}key", arrival.run), (f"{prefix}trial", arrival.trial))
    for field in ("commit", "branch", "pr"):
        if value := getattr(arrival, field):
            query &= Q((f"{prefix}{field}__in", (value, "")))
    return query


def _existing_run(lane: Lane, arrival: Arrival) -> Run | None:
    runs = Run.objects.filter(_compatible(arrival), lane=lane).order_by("-started", "-id")
    if arrival.run:
        return runs.first()
    if arrival.occasion:
        reports = Report.objects.filter(occasion=occasion(lane, arrival))
        if run := runs.filter(id__in=list(reports.values_list("run", flat=True).distinct())).first():
            return None if arrival.occasion_may_be_reused and _is_a_whole_new_run(run, arrival) else run
    if not arrival.commit:
        return None
    # One commit's runs on a pull request and on a branch are never one run.
    runs = runs.filter(project_id=lane.project_id, commit=arrival.commit, pr=arrival.pr)
    nearest = sorted(runs[:NEWEST_CANDIDATES], key=lambda run: abs(run.started - arrival.started))
    if not arrival.occasion or arrival.attempt > 1:
        return next(iter(nearest), None)
    begun = Report.objects.filter(run__in=nearest, source=arrival.source, shard=arrival.shard, occasion__isnull=False)
    begun = begun.filter(holds=Report.Holds.RESULTS if arrival.holds == Report.Holds.FACTS else arrival.holds)
    taken = set(begun.values_list("run", flat=True))
    return next((run for run in nearest if run.id not in taken), None)


def _is_a_whole_new_run(run: Run, arrival: Arrival) -> bool:
    """`--rerun-failed` repeats only failures. A report that repeats every test may well be of newer code."""
    if arrival.holds != Report.Holds.RESULTS or arrival.attempt > 1:
        return False
    earlier = run.reports.filter(holds=arrival.holds, source=arrival.source, shard=arrival.shard)
    size = sum(arrival.counts.values())
    return any(
        size >= sum(counts.values()) > red_in(counts)
        for counts in earlier.order_by("id").values_list("counts", flat=True)[:1]
    )
