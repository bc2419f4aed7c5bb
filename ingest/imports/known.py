"""Whether a project has a run already, from live CI or from an import.

It has if one of these holds on the run's lane:

- CI's id is the same. For an imported run so must the job be, since its jobs come one by one.
- A live run of the commit began while this one lasted.
- A run of about the same time holds the same reports, byte for byte, and names no other commit.

It has a part of the run if an import brought one of its reports before, under the same name. So it is when a download
was incomplete, or a damaged file has been mended. The rest are then added to that run.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from results.commits.hashes import may_be_same
from results.models import Project, Report
from results.projects.slugs import lane_slug

CLOCK_SLACK = timedelta(seconds=2)
# A name may give only the day, and a report a local time. The next night's run is further off than this.
ABOUT_THE_SAME_TIME = timedelta(hours=23)


class Known(StrEnum):
    NO = ""
    IMPORTED = "imported"
    LIVE = "live"


@dataclass(frozen=True, kw_only=True)
class Question:
    lane: str
    run: str = ""
    job: str = ""
    attempt: int = 1
    source: str = ""
    shard: str = "1/1"
    commit: str = ""
    started: datetime | None = None  # None if it has no date
    ended: datetime | None = None
    digests: Sequence[str] = ()  # of its newest reports
    self_dated: bool = False  # those hold their own time, so no other run can have written the same
    names: Mapping[str, str] = field(default_factory=dict)  # of some reports that hold their own time, by digest

    @property
    def all_digests(self) -> set[str]:
        return {*self.digests, *self.names}


class Answer(NamedTuple):
    known: Known
    adds_to: str = ""  # the id of the imported run that is a part of it


class _Holder(NamedTuple):
    """A stored run that has a report with some digest."""

    key: str
    commit: str
    started: datetime
    imported: bool
    undated: str | None


# By a report's digest: the runs that hold it, each with the name that it came under.
_Held = Mapping[str, Mapping[_Holder, str]]


def answers(project: Project, questions: Sequence[Question]) -> list[Answer]:
    lanes = dict(project.lanes.values_list("name", "id"))
    lane_ids = [lanes.get(lane_slug(question.lane)) for question in questions]

    jobs: dict[tuple[int | None, str], set[object]] = defaultdict(set)
    reports = Report.objects.filter(run__lane__in=lane_ids, run__key__in={one.run for one in questions} - {""})
    for lane, key, imported, *job in reports.values_list(
        "run__lane", "run__key", "run__imported", "job", "attempt", "source", "shard", "shards"
    ):
        jobs[lane, key].add(tuple(job) if imported else Known.LIVE)

    holders: dict[tuple[int | None, str], dict[_Holder, str]] = defaultdict(dict)
    uploads = project.uploads.filter(digest__in={digest for one in questions for digest in one.all_digests})
    of_the_run = (f"report__run__{name}" for name in ("lane", "key", "commit", "started", "imported", "facts__undated"))
    for digest, filename, lane, *holder in uploads.exclude(report=None).values_list("digest", "filename", *of_the_run):
        holders[lane, digest][_Holder(*holder)] = filename

    has_live_runs = project.runs.filter(lane__in=lane_ids, imported=False).exists()
    found = []
    for lane_id, question in zip(lane_ids, questions, strict=True):
        held = {digest: holders[lane_id, digest] for digest in question.all_digests}
        known = (
            _by_id(question, jobs[lane_id, question.run])
            or _by_content(question, held)
            or (_by_commit(project, lane_id, question) if has_live_runs else Known.NO)
        )
        found.append(Answer(known, "" if known else _id_of_its_part(question, held)))
    return found


def _by_id(question: Question, jobs: set[object]) -> Known:
    if Known.LIVE in jobs:
        return Known.LIVE
    job = (question.job, question.attempt, question.source, *map(int, question.shard.split("/")))
    return Known.IMPORTED if job in jobs else Known.NO


def _by_content(question: Question, held: _Held) -> Known:
    """Live CI may have sent just one of the reports. An earlier import took them all."""
    for run in {run for digest in question.digests for run in held[digest] if _may_be(question, run)}:
        if not run.imported:
            if not question.started or abs(run.started - question.started) < ABOUT_THE_SAME_TIME:
                return Known.LIVE
        elif all(run in holders for holders in held.values()) and _is_the_same_occasion(question, run):
            return Known.IMPORTED
    return Known.NO


def _id_of_its_part(question: Question, held: _Held) -> str:
    for digest, name in question.names.items():
        for run, stored_name in held[digest].items():
            if run.imported and stored_name == name and _may_be(question, run) and _is_the_same_occasion(question, run):
                return run.key
    return ""


def _may_be(question: Question, run: _Holder) -> bool:
    """A run with the same id is judged by its jobs instead."""
    has_another_commit = run.commit and question.commit and not may_be_same(run.commit, question.commit)
    return run.key != question.run and not has_another_commit


def _is_the_same_occasion(question: Question, run: _Holder) -> bool:
    """Where neither has a date, only their names tell them apart, and those are in their ids."""
    if not question.started or run.undated:
        return bool(question.started or not run.undated)
    return abs(run.started - question.started) < (ABOUT_THE_SAME_TIME if question.self_dated else CLOCK_SLACK)


def _by_commit(project: Project, lane_id: int | None, question: Question) -> Known:
    if not lane_id or not question.commit or not question.started:
        return Known.NO
    while_it_lasted = question.started - CLOCK_SLACK, (question.ended or question.started) + CLOCK_SLACK
    live = project.runs.filter(lane=lane_id, imported=False, started__range=while_it_lasted)
    is_there = any(may_be_same(commit, question.commit) for commit in live.values_list("commit", flat=True) if commit)
    return Known.LIVE if is_there else Known.NO
