"""Gives each run its place in history, `Run.at`, by which its lane is analysed. Call it under `project_lock`.

A lane's runs of one commit share a place, so that running an old commit again is no relapse. The place is:

1. the commit's date, if the lane was told it;
2. otherwise the start of the commit's first run, on this lane or on another whose clock can be trusted;
3. and in either case later than every known ancestor's.

Clocks are often wrong, so one lane's times must not disturb another's. A run's date is lent to other lanes only when
it is `in_sequence`: when it arrived, no other commit had a later place. Pull requests and trials never lend theirs.
An imported run that has a date lends it to the imported runs of other lanes, as it would if history were uploaded
oldest first. It moves no live run, on its own lane either.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Max

from results.models import Project, Run
from results.projects.lanes import mark_stale_by_id
from results.sql import rows

STEP = timedelta(seconds=1)  # from a parent to its child, where their dates are equal or the wrong way round
LONGEST_LAG = timedelta(days=180)  # of one lane behind another on a commit; beyond it, the earlier clock is wrong
MOST_VISITS = 10  # to one commit in one placing. Only parents that form a circle, as git's cannot, need more.

# The commit's row, made if need be, with the latest place of its parents.
COMMIT_AND_PARENTS = """
    WITH made AS (
        INSERT INTO results_commit (project_id, hash, parents) VALUES (%s, %s, '{}') ON CONFLICT DO NOTHING
    )
    SELECT child.place, max(parent.place) FROM results_commit child
    LEFT JOIN results_commit parent ON parent.project_id = child.project_id AND parent.hash = ANY(child.parents)
    WHERE child.project_id = %s AND child.hash = %s GROUP BY child.id
"""
# Every upload asks these, and building them with the ORM would take longer than answering them.
RUNS_OF_A_COMMIT = """
    SELECT id, lane_id, pr <> '' OR trial, started, committed, at, in_sequence, imported, facts ? 'undated'
    FROM results_run WHERE project_id = %s AND commit = %s
"""
LATER_RUN_ON_RECORD = """
    SELECT 1 FROM results_run
    WHERE project_id = %s AND at > %s AND received_at < %s AND commit <> %s AND pr = '' AND NOT trial AND NOT imported
    ORDER BY at DESC LIMIT 1
"""
MOVE_AND_FIND_CHILDREN = """
    WITH moved AS (UPDATE results_commit SET place = %s WHERE project_id = %s AND hash = %s)
    SELECT hash FROM results_commit WHERE project_id = %s AND parents @> ARRAY[%s]
"""


class _Dates(NamedTuple):
    """A row of RUNS_OF_A_COMMIT."""

    id: int
    lane_id: int
    is_aside: bool  # a pull request or a trial
    started: datetime
    committed: datetime | None
    at: datetime
    in_sequence: bool
    imported: bool
    is_undated: bool  # an import made up its start


def save_in_place(run: Run, stored: Run | None = None) -> None:
    """Saves a run whose dates may have changed, and moves whatever depends on them.

    Given the run as it is `stored`, it writes only the fields that differ, which is quicker.
    """
    place_before = run.at
    run.in_sequence = _is_in_sequence(run)
    if not run.commit:
        run.at = _own_date(run)
    run.save(update_fields=_differing_fields(run, stored) if stored else None)
    if run.commit:
        place_commits(run.project_id, [run.commit], loaded=run)
    mark_stale_by_id([run.lane_id], min(run.at, place_before))


def place_commits(project_id: int, commits: Iterable[str], loaded: Run | None = None) -> None:
    """Places these commits' runs afresh, and then their descendants'. `loaded` is kept up to date as well."""
    waiting, visits = deque(commits), Counter[str]()
    while waiting:
        commit = waiting.popleft()
        visits[commit] += 1
        if visits[commit] <= MOST_VISITS:
            waiting.extend(_place(project_id, commit, loaded))


def place_all_commits(project: Project) -> None:
    oldest_first = project.runs.exclude(commit="").values("commit").annotate(last=Max("at")).order_by("last")
    place_commits(project.id, [row["commit"] for row in oldest_first])


def _differing_fields(run: Run, other: Run) -> list[str]:
    fields = [field.attname for field in Run._meta.concrete_fields]
    return [field for field in fields if getattr(run, field) != getattr(other, field)]


def _own_date(run: Run | _Dates) -> datetime:
    return run.committed or run.started


def _is_in_sequence(run: Run) -> bool:
    if not run.commit or run.pr or run.trial or run.imported:
        return False
    return not rows(LATER_RUN_ON_RECORD, run.project_id, _own_date(run), run.received_at, run.commit)


def _place(project_id: int, commit: str, loaded: Run | None) -> list[str]:
    """If the commit's place changed, its children."""
    [(place_before, after_parents)] = rows(COMMIT_AND_PARENTS, project_id, commit, project_id, commit) or [(None, None)]
    runs = [_Dates(*row) for row in rows(RUNS_OF_A_COMMIT, project_id, commit)]
    lent = [_own_date(run) for run in runs if run.in_sequence]
    groups = defaultdict(list)
    for run in runs:
        groups[run.lane_id, run.is_aside].append(run)

    lasting = [after_parents] if after_parents else []
    has_live_runs = any(not run.imported for run in runs)
    for (lane_id, is_aside), group in groups.items():
        if live := [run for run in group if not run.imported]:
            place = _place_by_dates(live, lent)
        else:
            place = _place_by_dates(group, [*lent, *_lent_by_imports(runs, but_for_lane=lane_id)])
        if after_parents:
            place = max(place, after_parents + STEP)
        _move(group, place)
        if loaded and any(run.id == loaded.id for run in group):
            loaded.at = place
        if not is_aside and not (has_live_runs and all(run.imported for run in group)):
            lasting.append(place)
    latest = max(lasting, default=None)
    if latest == place_before:
        return []
    return [child for (child,) in rows(MOVE_AND_FIND_CHILDREN, latest, project_id, commit, project_id, commit)]


def _lent_by_imports(runs: Sequence[_Dates], but_for_lane: int) -> list[datetime]:
    lenders = (run for run in runs if run.imported and not run.is_aside and not run.is_undated)
    return [_own_date(run) for run in lenders if run.lane_id != but_for_lane]


def _place_by_dates(own: Sequence[_Dates], lent: Sequence[datetime]) -> datetime:
    """For one lane's runs of a commit, given the dates of the commit's runs that are in sequence."""
    credible = [run for run in own if not lent or _own_date(run) >= min(lent) - LONGEST_LAG]
    if not credible:
        return min(lent)
    if commit_dates := [run.committed for run in credible if run.committed]:
        return min(commit_dates)
    first_start = min(run.started for run in credible)
    return min([first_start, *(date for date in lent if date >= first_start - LONGEST_LAG)])


def _move(runs: Sequence[_Dates], place: datetime) -> None:
    if moved := [run for run in runs if run.at != place]:
        Run.objects.filter(id__in=[run.id for run in moved]).update(at=place)
        mark_stale_by_id([moved[0].lane_id], min(place, *(run.at for run in moved)))
