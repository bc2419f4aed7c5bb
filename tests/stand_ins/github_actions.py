"""GitHub Actions: runs, jobs, logs and artifacts.

The routes follow GitHub's REST documentation. The logs' lines are worded as the runner, actions/checkout and
actions/upload-artifact word them.
"""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count

from tests.stand_ins.github import GitHub, error
from tests.stand_ins.job_files import zipped

REPOSITORY = "acme/numkern"
MOST_RESULTS = 1000
JOB_TIME = timedelta(minutes=5)


def stamp(moment):
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def checkout(ref, commit, message="", repository=REPOSITORY):
    """What actions/checkout prints."""
    branch = f"-B {ref.removeprefix('refs/remotes/origin/')} " if ref.startswith("refs/remotes/origin/") else ""
    return (
        f"##[group]Run actions/checkout@v4\n##[endgroup]\nSyncing repository: {repository}\n"
        f"[command]/usr/bin/git checkout --detach\nHEAD is now at 0123456 Merge {'e' * 40} into {'f' * 40}\n"
        f"##[group]Checking out the ref\n[command]/usr/bin/git checkout --progress --force {branch}{ref}\n"
        + (f"HEAD is now at {commit[:7]} {message}\n" if message else "")
        + f"##[endgroup]\n[command]/usr/bin/git log -1 --format=%H\n{commit}\n"
    )


@dataclass
class Run:
    host: "GitHubActions"
    record: dict
    clock: datetime  # when the present attempt began
    checkout: str
    jobs: list = field(default_factory=list)
    artifacts: list = field(default_factory=list)

    def job(self, name, output="", conclusion="success", *, artifacts=None, after=0, prints_ids=True, **fields):
        """`artifacts` has each one's files, by its name. `after` is how many jobs' time it waited."""
        number, started = next(self.host.ids), self.clock + after * JOB_TIME
        text = f"{self.checkout}##[group]Run ci/test\n\x1b[36;1mci/test\x1b[0m\n##[endgroup]\n{output}"
        text += "##[error]Process completed with exit code 8.\n" if conclusion == "failure" else ""
        for artifact_name, files in (artifacts or {}).items():
            artifact = self._upload(artifact_name, files, started + JOB_TIME, adds=not prints_ids)
            text += f"Artifact {artifact_name} has been successfully uploaded!"
            text += f" Final size is 1 bytes. Artifact ID is {artifact['id']}\n" if prints_ids else "\n"
        lines = f"{text}Cleaning up orphan processes".split("\n")
        log = "\ufeff" + "".join(f"{started:%Y-%m-%dT%H:%M:%S}.1234567Z {line}\n" for line in lines)
        self.host.logs[number] = log.encode()
        self.jobs.append(
            {
                "id": number,
                "name": name,
                "run_attempt": self.record["run_attempt"],
                "conclusion": conclusion,
                "started_at": stamp(started),
                "completed_at": stamp(started + JOB_TIME),
                "runner_name": f"GitHub Actions {number}",
                "labels": ["ubuntu-latest"],
                "steps": [{"name": "Set up job"}],
            }
            | fields
        )
        return self

    def _upload(self, name, files, moment, adds):
        """Up to version 3 of the action, all uploads under one name make one artifact."""
        artifact = next((one for one in self.artifacts if adds and one["name"] == name), None)
        if not artifact:
            artifact = {"id": next(self.host.ids), "name": name, "expired": False}
            self.artifacts.append(artifact)
        files = self.host.files[artifact["id"]] = self.host.files.get(artifact["id"], {}) | files
        artifact |= {"size_in_bytes": len(zipped(files)), "updated_at": stamp(moment)}
        return artifact

    def rerun_failed_jobs(self):
        """Begins the next attempt, which has copies of the jobs that passed."""
        passed = [job for job in self.jobs if (job["run_attempt"], job["conclusion"]) == (self.attempt, "success")]
        self.record["run_attempt"] += 1
        self.clock += timedelta(hours=1)
        for job in passed:
            self.jobs.append(job | {"id": next(self.host.ids), "run_attempt": self.attempt})
            self.host.logs[self.jobs[-1]["id"]] = self.host.logs[job["id"]]
        return self

    @property
    def attempt(self):
        return self.record["run_attempt"]

    def expire(self, logs=True):
        for artifact in self.artifacts:
            artifact["expired"] = True
        for job in self.jobs if logs else ():
            self.host.logs[job["id"]] = None
        return self


class GitHubActions(GitHub):
    def __init__(self, store):
        super().__init__()
        self.store, self.address, self.ids = store, f"{self.url}/{REPOSITORY}", count(1001)
        self.runs, self.pulls, self.logs, self.files = {}, [], {}, {}
        about = {"full_name": REPOSITORY, "html_url": self.address, "created_at": "2020-01-01T00:00:00Z"}
        for path, function in {
            "": lambda request: about,
            "/pulls": self._pulls,
            "/actions/runs": self._runs,
            "/actions/runs/{run}/jobs": self._jobs,
            "/actions/runs/{run}/artifacts": self._artifacts,
            "/actions/jobs/{job}/logs": self._log,
            "/actions/artifacts/{artifact}/zip": self._zip,
        }.items():
            self.route("GET", f"/repos/{REPOSITORY}{path}", function)

    def run(self, *, at=None, checks_out=None, fork=REPOSITORY, **fields):
        """By default a push to main, a day after the run before it."""
        number = next(self.ids)
        at = at or datetime(2025, 3, 1, 3, tzinfo=UTC) + timedelta(days=len(self.runs))
        record = {
            "id": number,
            "name": "Tests",
            "path": ".github/workflows/ci.yml",
            "event": "push",
            "status": "completed",
            "run_attempt": 1,
            "created_at": stamp(at),
            "head_branch": "main",
            "head_sha": f"{number}" * 10,
            "head_commit": {"timestamp": stamp(at - JOB_TIME)},
            "head_repository": fork and {"full_name": fork},
            "pull_requests": [],
        } | fields
        usual = checkout(f"refs/remotes/origin/{record['head_branch']}", record["head_sha"])
        self.runs[number] = Run(self, record, at, usual if checks_out is None else checks_out)
        return self.runs[number]

    def _runs(self, request):
        first, last = request.query["created"].split("..")
        records = [run.record for run in reversed(self.runs.values()) if first <= run.record["created_at"] <= last]
        records = [one for one in records if request.query.get("branch") in (None, one["head_branch"])]
        reply = self.page(request, records[:MOST_RESULTS], under="workflow_runs")
        reply.body["total_count"] = len(records)
        return reply

    def _jobs(self, request, run):
        run, wants_all = self.runs[int(run)], request.query.get("filter") == "all"
        return self.page(request, [job for job in run.jobs if wants_all or job["run_attempt"] == run.attempt], "jobs")

    def _artifacts(self, request, run):
        return self.page(request, self.runs[int(run)].artifacts, under="artifacts")

    def _pulls(self, request):
        return self.page(request, [pull for pull in self.pulls if pull["head"]["label"] == request.query["head"]])

    def _log(self, request, job):
        if (log := self.logs[int(job)]) is None:
            raise error(410, "Gone")
        return self.store.redirect_to(f"log-{job}", log)

    def _zip(self, request, artifact):
        return self.store.redirect_to(f"artifact-{artifact}", zipped(self.files[int(artifact)]))
