"""Finds the builds in a job's folder, and in the folders of a matrix's cells and a multibranch job's branches."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from ingest.formats.records import RefusedError
from ingest.importers.found import Candidates, FoundRun, PassedOver
from ingest.importers.jenkins import results
from ingest.importers.jenkins.documents import read_document
from ingest.importers.jenkins.records import read_record
from ingest.importers.tree import Node, children

# A build's folder has its number or, before Jenkins 1.597, its date. Permalinks lie beside them.
_BUILD = re.compile(r"[0-9]+|[0-9]{4}-[0-9]{2}-[0-9]{2}_[0-9-]{8}")
_MARKS_OF_A_BUILD = ("[0-9]*/build.xml", "builds/[0-9]*/build.xml", "branches/*/builds", "configurations/axis-*")
# Each kind of job has a root of its own, and all go on alike. Ant's scripts are called build.xml too.
_RECORD = re.compile(rb"<(?:build|flow-build|matrix-build|matrix-run)[ >]|<[\w.-]+(?: [^>]*)?>\s*<actions[ />]")
_HEAD_BYTES = 300
_SAMPLES = 10


@dataclass(frozen=True)
class _Job:
    name: str  # Jenkins's JOB_NAME
    lane: str
    branch: str  # for builds that name none


def is_jenkins(folder: Path) -> bool:
    """Whether it is a job's folder, its `builds`, or a folder of jobs."""
    for mark in (f"{above}{mark}" for above in ("", "*/", "jobs/*/", "jobs/*/jobs/*/") for mark in _MARKS_OF_A_BUILD):
        # Several are looked at, since one may be damaged.
        if any(found.name != "build.xml" or _is_a_record(found) for found in islice(folder.glob(mark), _SAMPLES)):
            return True
    return False


def _is_a_record(path: Path) -> bool:
    if not _is_plain_file(path) or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as record:
        return bool(_RECORD.search(record.read(_HEAD_BYTES)))


def builds_in(folder: Node, name: str, lane: str, branch: str) -> Iterator[FoundRun | PassedOver]:
    """`name` is the folder's own. Without a `lane`, each job's name is its lane."""
    if any(_BUILD.fullmatch(build.path.name) for build in _folders(folder)):
        yield from _builds(folder, _Job(name, lane or name, branch))
    elif _is_a_job(folder):
        yield from _in_job(folder, _Job(name, lane or name, branch))
    else:
        jobs = folder.child("jobs") if (folder.path / "jobs").is_dir() else folder
        found = list(_jobs_under(jobs, ""))
        for job_name, job in found:
            own_lane = lane if lane and len(found) == 1 else "-".join(filter(None, (lane, job_name)))
            yield from _in_job(job, _Job(job_name, own_lane, branch))


def _is_a_job(folder: Node) -> bool:
    return any((folder.path / name).is_dir() for name in ("builds", "branches", "configurations"))


def _jobs_under(jobs: Node, above: str) -> Iterator[tuple[str, Node]]:
    for folder in _folders(jobs):
        if _is_a_job(folder):
            yield above + folder.path.name, folder
        else:
            yield from _jobs_under(folder.child("jobs"), f"{above}{folder.path.name}/")


def _in_job(folder: Node, job: _Job) -> Iterator[FoundRun | PassedOver]:
    if cells := list(_cells(folder.child("configurations"), {})):
        for axes, cell in cells:  # a matrix's own builds only start these
            name = f"{job.name}/{','.join(f'{axis}={value}' for axis, value in axes.items())}"
            yield from _builds(cell.child("builds"), replace(job, name=name, lane="-".join([job.lane, *axes.values()])))
    else:
        yield from _builds(folder.child("builds"), job)
    for branch in _folders(folder.child("branches")):
        # A name that would not suit a folder is mangled, and kept in a file.
        kept = branch.path / "name-utf8.txt"
        name = kept.read_text("utf-8", "replace").strip() if _is_plain_file(kept) else branch.path.name
        yield from _in_job(branch, replace(job, name=f"{job.name}/{name}", branch=name.replace("%2F", "/")))


def _cells(folder: Node, axes: dict[str, str]) -> Iterator[tuple[dict[str, str], Node]]:
    """They lie at axis-NAME/VALUE/axis-NAME/VALUE."""
    if axes and (folder.path / "builds").is_dir():
        yield axes, folder
    for axis in _folders(folder):
        if axis.path.name.startswith("axis-"):
            for value in _folders(axis):
                yield from _cells(value, {**axes, axis.path.name.removeprefix("axis-"): value.path.name})


def _folders(folder: Node) -> list[Node]:
    return [child for child in children(folder) if isinstance(child, Node) and child.path.is_dir()]


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _builds(folder: Node, job: _Job) -> Iterator[FoundRun | PassedOver]:
    for build in _folders(folder):
        if _BUILD.fullmatch(build.path.name):
            yield _run(build, job)


def _run(build: Node, job: _Job) -> FoundRun | PassedOver:
    is_kept = _is_plain_file(build.path / "build.xml")  # a plain job writes it only at its end
    try:
        record = read_record(build.path / "build.xml") if is_kept else None
    except RefusedError as error:
        return PassedOver(build.origin, f"its build.xml cannot be read: {error}")
    if not record or not record.is_finished:
        return PassedOver(build.origin, "the build is still running, or never finished")
    return FoundRun(
        origin=build.origin,
        lane=job.lane,
        fetch=partial(_candidates, build),
        run=f"jenkins-{job.name.replace('/', '-')}-{record.number or build.path.name}",  # its BUILD_TAG
        commit=record.checkout.commit,
        branch=record.checkout.branch or job.branch,
        pr=record.pr,
        pr_head=record.pr_head,
        host=record.host,
        partial=record.was_aborted,
        started=record.started,
        ended=record.ended,
    )


def _candidates(build: Node, scratch: Path) -> Iterator[Candidates | PassedOver]:
    """The archived reports tell most, if they are all there. Jenkins's own results come next, and the log last."""
    archive, kept = build.child("archive"), build.child("junitResult.xml")
    has_archive = archive.path.is_dir() and not archive.path.is_symlink()
    if _is_plain_file(kept.path):
        try:
            result = read_document(kept.path)
        except RefusedError as error:
            yield PassedOver(kept.origin, f"cannot be read: {error}")
        else:
            if has_archive and results.published_names(result) <= {path.name for path in archive.path.rglob("*")}:
                has_archive = False
                yield [archive]
            yield [Node(report, kept.origin) for report in results.write_reports(result, scratch)]
    if has_archive:
        yield [archive]
    for log in (build.child("log"), build.child("log.gz")):
        if _is_plain_file(log.path):
            try:
                results.copy_without_notes(log.path, scratch / "log")
            except (RefusedError, PermissionError) as error:
                yield PassedOver(log.origin, f"cannot be read: {getattr(error, 'strerror', error)}")
            else:
                yield [Node(scratch / "log", log.origin)]
            return
