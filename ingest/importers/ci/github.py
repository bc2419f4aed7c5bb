"""The runs of GitHub Actions, with their jobs, logs and artifacts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from http import HTTPStatus
from itertools import count
from pathlib import Path
from typing import Any

from github import Auth, Github, GithubException

from ingest.importers.ci import downloads, github_place
from ingest.importers.ci.github_log import LogFacts, read_facts
from ingest.importers.ci.records import Artifact, CiRun, Ending, Job, Place
from ingest.importers.ci.selection import Selection, check_that_each_fits
from ingest.importers.ci.web import NO_ANSWER, PAGE_SIZE, TIMEOUT_SECONDS, RequestError, Web
from ingest.importers.found import PassedOver, SourceError

MOST_RESULTS = 1000  # of a filtered list of runs, however many pages are asked for
SECOND = timedelta(seconds=1)
ENDINGS = {"success": Ending.PASSED, "failure": Ending.FAILED, "cancelled": Ending.STOPPED, "timed_out": Ending.STOPPED}
# A run's record is some 15 KB, and a busy repository has 100,000 of them.
KEPT_OF_A_RUN = ("id", "name", "path", "event", "status", "run_attempt", "created_at", "head_branch", "head_sha")

Json = dict[str, Any]


class Repository:
    """PyGithub's requester is used without its objects, which make requests of their own for missing fields."""

    def __init__(self, web: Web, name: str) -> None:
        self.web, self._path = web, f"/repos/{name}"
        self._requester = Github(
            auth=Auth.Token(web.token),
            base_url=web.api_url,
            timeout=TIMEOUT_SECONDS,
            retry=None,
            seconds_between_requests=None,
        ).requester
        self._pull_requests: dict[str, list[Json]] = {}
        about = self.get("")
        if not isinstance(about, dict) or "full_name" not in about:
            raise RequestError(HTTPStatus.NOT_FOUND, "the answer is not that of GitHub's API")
        self.name, self.url = about["full_name"], about["html_url"]
        self._path, self._created = f"/repos/{self.name}", datetime.fromisoformat(about["created_at"])

    def runs(self, selection: Selection) -> list[CiRun]:
        """The oldest first."""
        first, last = selection.since or self._created, selection.until - SECOND
        filters = {"branch": selection.branch} if selection.branch else {}
        listed = {run["id"]: _slimmed(run) for run in self._runs_between(first, last, filters)}
        runs = [WorkflowRun(self, listed[number]) for number in sorted(listed)]
        check_that_each_fits("--workflow", selection.workflows, {name for run in runs for name in run.workflow_names})
        # GitHub's filter also lets through the pull requests from any branch of that name, in any fork.
        on_the_branch = [run for run in runs if not (selection.branch and run.is_for_a_pull_request)]
        return [run for run in on_the_branch if selection.takes_workflow(run.workflow_names)]

    def _runs_between(self, first: datetime, last: datetime, filters: Json) -> Iterator[Json]:
        """A stretch of time that has more runs than GitHub will list is asked for in halves."""
        if last < first:
            return
        created = "..".join(f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" for moment in (first, last))
        sample = self.get("/actions/runs", created=created, per_page=1, **filters)
        if not all("created_at" in run for run in sample["workflow_runs"]):
            raise SourceError(f"{self.web.api_url} does not list runs by date as GitHub does. Gitea is not supported.")
        total = sample["total_count"]
        if total >= MOST_RESULTS and last - first >= SECOND:
            middle = (first + (last - first) / 2).replace(microsecond=0)
            yield from self._runs_between(first, middle, filters)
            yield from self._runs_between(middle + SECOND, last, filters)
        elif total:
            self.web.say(f"Listing {total:,} runs from {first:%Y-%m-%d} to {last:%Y-%m-%d}.")
            yield from self.rows("/actions/runs", "workflow_runs", created=created, **filters)

    def pull_request_from(self, head: str, moment: str) -> str:
        """The number of the one that was open then from `owner:branch`, or "" if that is unknown or not just one."""
        if head not in self._pull_requests:
            try:
                found = self.get("/pulls", head=head, state="all", per_page=PAGE_SIZE)
            except RequestError as error:
                if error.is_fault or error.is_rate_limit:
                    raise
                found = []  # the token need not have this permission
            self._pull_requests[head] = [
                {key: pull[key] for key in ("number", "created_at", "closed_at")}
                for pull in found
                if pull["head"]["label"].lower() == head.lower()
            ]
        pulls = self._pull_requests[head]
        open_then = [pull for pull in pulls if pull["created_at"] <= moment <= (pull["closed_at"] or moment)]
        return str(open_then[0]["number"]) if len(open_then) == 1 else ""

    def rows(self, path: str, key: str, **query: Any) -> Iterator[Json]:
        received = 0
        for page in count(1):
            answer = self.get(path, page=page, per_page=PAGE_SIZE, **query)
            yield from answer[key]
            received += len(answer[key])
            if not answer[key] or received >= answer["total_count"]:
                return

    def get(self, path: str, **query: Any) -> Any:
        return self.web.patiently(partial(self._get_once, path, query))

    def path_to(self, path: str) -> str:
        return self._path + path

    def _get_once(self, path: str, query: Json) -> Any:
        try:
            return self._requester.requestJsonAndCheck("GET", self.path_to(path), query)[1]
        except GithubException as error:
            message = error.data.get("message", "") if isinstance(error.data, dict) else ""
            raise RequestError(error.status, str(message), error.headers) from None
        except ValueError:
            raise RequestError(NO_ANSWER, "the answer is cut short, or is not JSON") from None
        except RuntimeError as error:  # PyGithub's refusal to follow a redirect to another host
            raise SourceError(f"{self.web.api_url} redirects elsewhere. Name the API's own address.") from error


def _slimmed(run: Json) -> Json:
    slim = {key: run.get(key) for key in KEPT_OF_A_RUN}
    slim["head_commit"] = {"timestamp": (run.get("head_commit") or {}).get("timestamp")}
    slim["head_repository"] = {"full_name": github_place.head_repository(run)}
    return slim


class WorkflowRun:
    def __init__(self, repository: Repository, record: Json) -> None:
        self._repository, self._record = repository, record
        self._facts: dict[Job, LogFacts] = {}
        self._expired_attempts: set[int | None] = set()
        self._path = f"/actions/runs/{record['id']}"
        self.origin = repository.url + self._path
        self.version = f"{record['id']} attempt {record['run_attempt']}"
        self.has_ended = record["status"] == "completed"
        self.is_for_a_pull_request = github_place.is_for_a_pull_request(record)
        # Lanes go by the workflow's file, since its title can change with every run.
        file = (record["path"] or "").partition("@")[0].rpartition("/")[2]
        self._workflow = re.sub(r"\.ya?ml$", "", file) or record["name"] or ""
        self.workflow_names = {name for name in (file, self._workflow, record["name"]) if name}

    def jobs(self) -> list[Job]:
        return self._jobs

    @cached_property
    def _jobs(self) -> list[Job]:
        records = _each_try_once(list(self._repository.rows(f"{self._path}/jobs", "jobs", filter="all")))
        runners = defaultdict(set)
        for record in records:
            if record.get("labels"):
                runners[record["name"], record.get("run_attempt")].add(tuple(record["labels"]))
        shared = {name for (name, _), labels in runners.items() if len(labels) > 1}
        return [self._job(record, shares_its_name=record["name"] in shared) for record in records]

    def _job(self, record: Json, *, shares_its_name: bool) -> Job:
        """The legs of a matrix share a name that leaves out their values. Then their runners may tell them apart."""
        started = datetime.fromisoformat(record["started_at"] or self._record["created_at"])
        return Job(
            id=record["id"],
            name=f"{record['name']} ({', '.join(record['labels'])})" if shares_its_name else record["name"],
            group=self._workflow,
            run=str(self._record["id"]),
            attempt=record.get("run_attempt") or 1,
            ending=ENDINGS.get(record["conclusion"], Ending.NEVER_RAN) if _got_a_runner(record) else Ending.NEVER_RAN,
            started=started,
            ended=datetime.fromisoformat(record["completed_at"]) if record["completed_at"] else started,
            url=self.origin,
        )

    def keeps_log_of(self, job: Job) -> bool:
        try:
            self._repository.get(f"/actions/jobs/{job.id}/logs")  # the answer is a redirect, which is not followed
        except RequestError as error:
            if not error.is_gone:
                raise
            return False
        return True

    def log_of(self, job: Job, folder: Path) -> Path | None:
        log = folder / f"job-{job.id}.log"
        if job not in self._facts:
            self._facts[job] = self._fetch_log(job, log)
        return log if log.exists() else None

    def _fetch_log(self, job: Job, log: Path) -> LogFacts:
        if job.attempt in self._expired_attempts:
            return LogFacts()
        try:
            downloads.download_log(self._repository.web, self._repository.path_to(f"/actions/jobs/{job.id}/logs"), log)
        except RequestError as error:
            if not error.is_gone:
                raise
            if error.status == HTTPStatus.GONE:  # an attempt's logs expire together, and runs are listed long after
                self._expired_attempts.add(job.attempt)
            return LogFacts()
        return read_facts(log, {self._repository.name.lower(), github_place.head_repository(self._record).lower()})

    def artifacts_of(self, job: Job, folder: Path) -> Iterator[Artifact | PassedOver]:
        """GitHub's artifacts belong to the run. Only a job's log tells which of them it uploaded."""
        self.log_of(job, folder)
        facts, is_alone = self._facts[job], self._jobs_that_ran == [job]
        if not (facts.artifact_ids or facts.artifact_names or is_alone):
            return
        for artifact in self._artifacts:
            origin = f"{self.origin}, artifact {artifact['name']}"
            is_own = is_alone or artifact["id"] in facts.artifact_ids
            if not is_own and artifact["name"] not in facts.artifact_names:
                continue
            if artifact["expired"]:
                yield PassedOver(origin, downloads.EXPIRED)
            elif is_own or self._is_last_and_only_uploader(job, artifact, folder):
                path = self._repository.path_to(f"/actions/artifacts/{artifact['id']}/zip")
                yield from downloads.download_artifact(
                    self._repository.web, path, artifact["size_in_bytes"], origin, folder
                )
            else:
                yield PassedOver(origin, "several jobs or attempts may have written to the artifact")

    def _is_last_and_only_uploader(self, job: Job, artifact: Json, folder: Path) -> bool:
        """For an artifact that is known by its name alone. Any job can add to one, and a later attempt replaces it."""
        if sum(one["name"] == artifact["name"] for one in self._artifacts) > 1:
            return False
        if datetime.fromisoformat(artifact["updated_at"]) < job.started:
            return False
        for other in self._jobs_that_ran:
            is_earlier_try = other.name == job.name and (other.attempt or 1) < (job.attempt or 1)
            if other == job or is_earlier_try:
                continue
            if not self.log_of(other, folder) or artifact["name"] in self._facts[other].artifact_names:
                return False
        return True

    @cached_property
    def _artifacts(self) -> list[Json]:
        return list(self._repository.rows(f"{self._path}/artifacts", "artifacts"))

    @property
    def _jobs_that_ran(self) -> list[Job]:
        return [job for job in self._jobs if job.ending != Ending.NEVER_RAN]

    def place_of(self, job: Job) -> Place:
        checkouts = self._facts.get(job, LogFacts()).checkouts
        return github_place.place_of(self._record, self._repository.name, checkouts, self._pull_request)

    def _pull_request(self) -> str:
        """A run's own list of pull requests is no use: it lacks those of forks, and all that have been closed."""
        owner = github_place.head_repository(self._record).partition("/")[0]
        return self._repository.pull_request_from(f"{owner}:{self._record['head_branch']}", self._record["created_at"])


def _got_a_runner(record: Json) -> bool:
    """The checks that actions such as test reporters create are listed as jobs too."""
    return bool(record.get("runner_name") or record.get("steps"))


def _each_try_once(records: Sequence[Json]) -> list[Json]:
    """A re-run copies the jobs that it does not repeat into its own attempt, with new ids and their old times."""
    tries: dict[tuple[object, ...], Json] = {}
    # Now and then a job is also listed twice within an attempt, once without most of its steps.
    for record in sorted(records, key=lambda one: (one.get("run_attempt") or 1, -len(one.get("steps") or ()))):
        same_try = record["name"], record["started_at"], record["completed_at"]
        first = tries.setdefault(same_try, record)
        is_another_leg = first.get("run_attempt") == record.get("run_attempt")
        if is_another_leg and first.get("runner_name") != record.get("runner_name"):
            tries[*same_try, record["id"]] = record
    return [record for record in tries.values() if _got_a_runner(record) or record["conclusion"] != "success"]
