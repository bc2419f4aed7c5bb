"""The pipelines of GitLab CI, with their jobs, logs and artifacts."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from http import HTTPStatus
from itertools import count
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from urllib.parse import quote

import requests
from gitlab import Gitlab

from ingest.importers.ci import downloads
from ingest.importers.ci.records import Artifact, CiRun, Ending, Job, Place
from ingest.importers.ci.selection import Selection, check_that_each_fits
from ingest.importers.ci.web import PAGE_SIZE, TIMEOUT_SECONDS, RequestError, Web
from ingest.importers.found import PassedOver

API_SUFFIX = "/api/v4"
ENDED = ("success", "failed", "canceled", "skipped", "manual")  # a manual pipeline may wait for ever
ENDINGS = {"success": Ending.PASSED, "failed": Ending.FAILED, "canceled": Ending.STOPPED}
# The reasons for a failure that say that the job was killed, whatever its tests were doing.
STOPPED_FROM_OUTSIDE = ("job_execution_timeout", "stuck_or_timeout_failure", "runner_system_failure")
MERGE_REQUEST_REF = re.compile(r"refs/merge-requests/(?P<number>[0-9]+)/(?P<kind>head|merge|train)")
JUNIT_NOT_SERVED = "GitLab before 19.4 serves a JUnit report only if it is in artifacts:paths too"

Json = dict[str, Any]


class Project:
    def __init__(self, web: Web, name: str) -> None:
        self.web, self._path = web, f"/projects/{quote(name, safe='')}"
        # Any of GitLab's access tokens can be sent as a bearer, in the one header that is dropped on a redirect.
        self._client = Gitlab(web.api_url.removesuffix(API_SUFFIX), oauth_token=web.token, timeout=TIMEOUT_SECONDS)
        self._client.session.hooks["response"].append(_raise_refusal)
        self._merge_requests: dict[str, Json] = {}
        about = self.get("")
        if not isinstance(about, dict) or "id" not in about:
            raise RequestError(HTTPStatus.NOT_FOUND, "the answer is not that of GitLab's API")
        self.id, self._path = about["id"], f"/projects/{about['id']}"

    def runs(self, selection: Selection) -> list[CiRun]:
        """The oldest first."""
        filters = {"ref": selection.branch} if selection.branch else {}
        if selection.since:  # only recent versions filter by the time of creation
            filters["updated_after"] = selection.since.isoformat()
        pipelines = []
        for record in self.rows("/pipelines", order_by="id", sort="asc", **filters):
            created = datetime.fromisoformat(record["created_at"])
            if created >= selection.until:
                break
            if created >= (selection.since or created):
                pipelines.append(Pipeline(self, record))
        check_that_each_fits("--workflow", selection.workflows, {name for one in pipelines for name in one.names})
        return [pipeline for pipeline in pipelines if selection.takes_workflow(pipeline.names)]

    def merge_request(self, number: str) -> Json:
        """Its branches. Nothing, if it was deleted or the token may not read it."""
        if number not in self._merge_requests:
            try:
                record = self.get(f"/merge_requests/{number}")
                self._merge_requests[number] = {key: record[key] for key in ("source_branch", "target_branch")}
            except RequestError as error:
                if error.is_fault or error.is_rate_limit:
                    raise
                self._merge_requests[number] = {}
        return self._merge_requests[number]

    def rows(self, path: str, **query: Any) -> Iterator[Json]:
        """Pages are asked for by number. The links to them name whatever host the server believes itself to be."""
        for page in count(1):
            rows = self.get(path, page=page, per_page=PAGE_SIZE, **query)
            yield from rows
            if len(rows) < PAGE_SIZE:
                return

    def get(self, path: str, **query: Any) -> Any:
        return self.web.patiently(partial(self._client.http_get, self.path_to(path), query_data=query))

    def path_to(self, path: str) -> str:
        return self._path + path


def _raise_refusal(response: requests.Response, **_: object) -> None:
    """Ahead of python-gitlab, which would wait out a rate limit in silence."""
    if not response.ok:
        raise RequestError.of(response)


class Pipeline:
    def __init__(self, project: Project, record: Json) -> None:
        self._project, self._id = project, record["id"]
        self._records: dict[Job, Json] = {}
        self.origin = record["web_url"]
        self.version = f"{record['id']} at {record['updated_at']}"
        self.has_ended = record["status"] in ENDED
        self.names = {name for name in (record.get("name"), record.get("source")) if name}

    def jobs(self) -> list[Job]:
        self._add_jobs(self._id, group="")
        return list(self._records)

    def _add_jobs(self, pipeline: int, group: str) -> None:
        for record in self._project.rows(f"/pipelines/{pipeline}/jobs", include_retried="true"):
            self.has_ended &= record["status"] not in ("pending", "running")  # a parent need not wait for its child
            self._records[_job(record, pipeline, group)] = record
        for bridge in self._project.rows(f"/pipelines/{pipeline}/bridges"):
            child = bridge.get("downstream_pipeline")
            if child and child.get("project_id") == self._project.id and _is_same_commit(child, bridge):
                self._add_jobs(child["id"], f"{group} {bridge['name']}".strip())

    def keeps_log_of(self, job: Job) -> bool:
        return not self._records[job].get("erased_at")

    def log_of(self, job: Job, folder: Path) -> Path | None:
        path = self._project.path_to(f"/jobs/{job.id}/trace")
        try:
            log = downloads.download_log(self._project.web, path, folder / f"job-{job.id}.log")
        except RequestError as error:
            if not error.is_gone:
                raise
            return None
        return log if log.stat().st_size else None  # an erased log is an empty one

    def artifacts_of(self, job: Job, folder: Path) -> Iterator[Artifact | PassedOver]:
        record, origin = self._records[job], f"{job.url}, artifacts"
        sizes = {artifact["file_type"]: artifact["size"] for artifact in record.get("artifacts") or ()}
        path = self._project.path_to(f"/jobs/{job.id}/artifacts")
        if "archive" in sizes:
            yield from downloads.download_artifact(self._project.web, path, sizes["archive"], origin, folder)
        if "junit" in sizes:
            yield self._junit(f"{path}?file_type=junit", sizes["junit"], origin, Path(mkdtemp(dir=folder)))
        if record.get("artifacts_expire_at") and sizes.keys() <= {"trace"}:
            yield PassedOver(origin, downloads.EXPIRED)

    def _junit(self, path: str, size: int, origin: str, folder: Path) -> Artifact | PassedOver:
        """A server that does not know `file_type` sends the archive instead, or 404 if there is none."""
        joined, reports = folder / "junit.gz", folder / "reports"
        reports.mkdir()
        try:
            if self._project.web.download(path, joined, most_bytes=size):
                downloads.split_gzip_members(joined, reports)
                return Artifact(origin, reports)
        except RequestError as error:
            if error.is_fault or error.is_rate_limit:
                raise
        except zlib.error:
            pass
        return PassedOver(origin, JUNIT_NOT_SERVED)

    def place_of(self, job: Job) -> Place:
        record = self._records[job]
        commit, ref = record["commit"] or {}, record["ref"]
        date = commit.get("committed_date")
        place = Place(
            commit=record["pipeline"]["sha"],
            branch=f"refs/tags/{ref}" if record["tag"] else ref,
            parents=tuple(commit.get("parent_ids") or ()),
            committed=datetime.fromisoformat(date) if date else None,
        )
        if not (in_ref := MERGE_REQUEST_REF.fullmatch(ref)):
            return place
        merge_request = self._project.merge_request(in_ref["number"])
        if in_ref["kind"] == "train":
            return replace(place, branch=merge_request.get("target_branch") or ref)
        place = replace(place, pr=in_ref["number"], branch=merge_request.get("source_branch") or ref)
        if in_ref["kind"] == "merge" and len(place.parents) == 2:
            return replace(place, base=place.parents[0], pr_head=place.parents[1])
        return place


def _is_same_commit(child: Json, bridge: Json) -> bool:
    """A job can also start a pipeline on another branch of the project. That one is listed in its own right."""
    return bool(child["sha"] == bridge["pipeline"]["sha"] and child["ref"] == bridge["ref"])


def _job(record: Json, pipeline: int, group: str) -> Job:
    started = datetime.fromisoformat(record["started_at"] or record["created_at"])
    ending = ENDINGS.get(record["status"], Ending.NEVER_RAN) if record["started_at"] else Ending.NEVER_RAN
    return Job(
        id=record["id"],
        name=record["name"],
        group=group,
        run=str(pipeline),
        attempt=None,
        ending=Ending.STOPPED if record.get("failure_reason") in STOPPED_FROM_OUTSIDE else ending,
        started=started,
        ended=datetime.fromisoformat(record["finished_at"]) if record["finished_at"] else started,
        url=record["web_url"],
    )
