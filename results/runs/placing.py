"""Which run a report belongs to, and whether that run has it already."""

from collections.abc import Collection
from datetime import timedelta

from django.db.models import Q, QuerySet

from results.arrays import digest_of, sql_array
from results.models import Lane, Report, Run
from results.models.runs import red_in
from results.runs.incoming import IncomingReport
from results.runs.regrouping import ReportStart, place_among
from results.sql import rows

LONGEST_WAIT_FOR_A_RERUN = timedelta(hours=6)


def fingerprint(lane: Lane, incoming: IncomingReport) -> int:
    """Equal for a repeat of the same upload. Stored ones must stay valid, so what was not said is left out."""
    if_said = filter(None, (incoming.job, incoming.about.get("exit_code"), incoming.about.get("fault")))
    return digest_of(lane.id, incoming.source, incoming.shard, incoming.attempt, incoming.content_digest, *if_said)


def occasion(lane: Lane, incoming: IncomingReport) -> int | None:
    return digest_of(lane.id, incoming.occasion) if incoming.occasion else None


def earlier_copies(lane: Lane, incoming: IncomingReport, fingerprints: Collection[int]) -> dict[int, Report]:
    """By fingerprint, for files of which the same was said as of `incoming`."""
    if not rows("SELECT 1 FROM results_report WHERE fingerprint = ANY(%s::bigint[]) LIMIT 1", sql_array(fingerprints)):
        return {}
    copies = Report.objects.filter(_compatible(incoming, "run__"), fingerprint__in=fingerprints, outer=None)
    if not incoming.run:
        if incoming.occasion:
            copies = copies.filter(occasion=occasion(lane, incoming))
        if not incoming.occasion_may_be_reused:
            copies = copies.filter(run__commit=incoming.commit)
    return {copy.fingerprint: copy for copy in copies.defer("cases")}


def run_for(lane: Lane, incoming: IncomingReport) -> Run:
    """The run, with what this report adds to its identity. It is not saved."""
    run = _existing_run(lane, incoming) or _run_that_coverage_began(lane, incoming) or _new_run(lane, incoming)
    run.lane = lane
    run.commit, run.branch, run.pr = run.commit or incoming.commit, run.branch or incoming.branch, run.pr or incoming.pr
    return run


def run_for_coverage(lane: Lane, incoming: IncomingReport) -> Run:
    """The run that a coverage file is of, which it leaves as it is, or else a new one that is not saved.

    A later step or job often sends it, and may not say CI's id where the results did. So the commit is enough.
    """
    runs = Run.objects.filter(_compatible(incoming), lane=lane).order_by("-started", "-id")
    run = None
    if incoming.run:
        run = next(iter(runs), None)
    elif incoming.occasion:
        run = runs.filter(id__in=_runs_of_the_occasion(lane, incoming)).first()
    if not run:
        of_the_commit = _runs_of_the_commit(lane, incoming)
        of_its_change = of_the_commit.filter(pr=incoming.pr)
        if incoming.pr or incoming.branch or of_its_change.exists():  # else it may be of any pull request
            of_the_commit = of_its_change
        run = of_the_commit.filter(started__lte=incoming.started).first() or of_the_commit.last()
    run = run or _new_run(lane, incoming)
    run.lane = lane
    return run


def _new_run(lane: Lane, incoming: IncomingReport) -> Run:
    identity = {field: getattr(incoming, field) for field in ("commit", "branch", "pr", "trial", "started")}
    return Run(project_id=lane.project_id, key=incoming.run, at=incoming.started, **identity)


def _runs_of_the_commit(lane: Lane, incoming: IncomingReport) -> QuerySet[Run]:
    """The newest first, but for those that have another id of CI's, or are of another branch."""
    if not incoming.commit:
        return Run.objects.none()
    runs = Run.objects.filter(project_id=lane.project_id, commit=incoming.commit, lane=lane)
    runs = runs.filter(trial=incoming.trial).order_by("-started", "-id")
    if incoming.run:
        # `lanewatch trial` adds the job's attempt to CI's id, and the step that sends its coverage does not.
        of_its_trial = Q(trial=True, key__startswith=f"{incoming.run}-")
        runs = runs.filter(Q(key__in=(incoming.run, "")) | of_its_trial)
    return runs.filter(branch__in=(incoming.branch, "")) if incoming.branch else runs


def _run_that_coverage_began(lane: Lane, incoming: IncomingReport) -> Run | None:
    """Where only one of the two said CI's id, or the coverage said only its commit."""
    # Every new run asks, and nearly always in vain. Building the whole query would take longer than this one.
    any_such = "SELECT 1 FROM results_run WHERE project_id = %s AND commit = %s AND gap = %s LIMIT 1"
    if not incoming.commit or not rows(any_such, lane.project_id, incoming.commit, Run.Gap.ONLY_COVERAGE.value):
        return None
    of_its_change = Q(pr=incoming.pr) | Q(pr="", branch="")
    run = _runs_of_the_commit(lane, incoming).filter(of_its_change, gap=Run.Gap.ONLY_COVERAGE, merged=True).first()
    if run and run.key != incoming.run:
        run.key = incoming.run
        run.save(update_fields=["key"])
    return run


def _runs_of_the_occasion(lane: Lane, incoming: IncomingReport) -> list[int]:
    return list(Report.objects.filter(occasion=occasion(lane, incoming)).values_list("run", flat=True).distinct())


def save_identity(run: Run) -> None:
    """Saves what `run_for` added to a stored run, and that it waits to be merged. Mostly neither is news."""
    rows(
        "UPDATE results_run SET (commit, branch, pr, merged) = (new.commit, new.branch, new.pr, false)"
        " FROM (SELECT %s AS commit, %s AS branch, %s AS pr) new WHERE id = %s"
        " AND (merged OR (results_run.commit, results_run.branch, results_run.pr) <> (new.commit, new.branch, new.pr))",
        run.commit,
        run.branch,
        run.pr,
        run.id,
    )


def takes_all_alike(run: Run, incoming: IncomingReport) -> bool:
    """Whether every report of which the same was said belongs to this one's run, whatever its own time."""
    if incoming.run:
        return True
    if incoming.occasion:
        return not incoming.occasion_may_be_reused
    others = Run.objects.filter(project_id=run.project_id, commit=incoming.commit, lane=run.lane).exclude(id=run.id)
    return bool(incoming.commit) and not others.exists()


def _compatible(incoming: IncomingReport, prefix: str = "") -> Q:
    """Matches the runs that the report does not contradict. A run may not know its commit or branch yet."""
    query = Q((f"{prefix}key", incoming.run), (f"{prefix}trial", incoming.trial))
    for field in ("commit", "branch", "pr"):
        value = getattr(incoming, field)
        if field == "pr" and not incoming.submitted:  # only some parts of a CDash submission name the change
            query &= Q((f"{prefix}pr", value))
        elif value:
            query &= Q((f"{prefix}{field}__in", (value, "")))
    return query


def _existing_run(lane: Lane, incoming: IncomingReport) -> Run | None:
    # Asked without ORDER BY, PostgreSQL uses the key's index. With it, it may read the lane's whole history.
    if incoming.run and not rows("SELECT 1 FROM results_run WHERE lane_id = %s AND key = %s", lane.id, incoming.run):
        return None
    runs = Run.objects.filter(_compatible(incoming), lane=lane).order_by("-started", "-id")
    if incoming.run:
        return next(iter(runs), None)
    if incoming.occasion and (incoming.submitted or not incoming.commit):
        run = runs.filter(id__in=_runs_of_the_occasion(lane, incoming)).first()
        if run:
            return None if incoming.occasion_may_be_reused and _is_a_whole_new_run(run, incoming) else run
    if not incoming.commit:
        return None
    start = ReportStart(
        id=0,
        run=0,
        started=incoming.started,
        occasion=occasion(lane, incoming),
        source=incoming.source,
        shard=incoming.shard,
        job=incoming.job,
        attempt=incoming.attempt,
        holds=incoming.holds,
        format=incoming.contents.format,
    )
    return place_among(runs.filter(project_id=lane.project_id, commit=incoming.commit, pr=incoming.pr), start)


def _is_a_whole_new_run(run: Run, incoming: IncomingReport) -> bool:
    """`--rerun-failed` follows soon, with only the failures. Any other report may well be of newer code."""
    if incoming.holds != Report.Holds.RESULTS or incoming.attempt > 1 or incoming.appended:
        return False
    earlier = run.reports.filter(format=incoming.contents.format, source=incoming.source, shard=incoming.shard)
    return any(
        sum(incoming.contents.counts.values()) > red_in(counts)
        or abs(incoming.started - started) > LONGEST_WAIT_FOR_A_RERUN
        for counts, started in earlier.order_by("-id").values_list("counts", "started")[:1]
    )
