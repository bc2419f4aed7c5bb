"""GitLab CI: pipelines, jobs, logs and artifacts, after doc/api/ in GitLab's repository and the runner's log format."""

import gzip
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count

from tests.stand_ins.gitlab import GitLab, error
from tests.stand_ins.job_files import zipped

PROJECT, PROJECT_ID = "acme/hpc/numkern", 7
JOB_TIME = timedelta(minutes=5)


def stamp(moment):
    return f"{moment:%Y-%m-%dT%H:%M:%S}.000Z"


def trace(output, *, timestamps=True, limit=None):
    """A job's log. With timestamps, the runner breaks a line after a carriage return, and marks its rest with a +."""
    entries = [
        "00O \x1b[0KRunning with gitlab-runner 18.7.0 (3a5f2314)\x1b[0;m",
        "00O section_start:1740798000:step_script\r",
        '00O+\x1b[0K\x1b[0K\x1b[36;1mExecuting "step_script" stage of the job script\x1b[0;m\x1b[0;m',
        "01O \x1b[32;1m$ ci/test\x1b[0;m",
        *(f"01O {line}" for line in output.removesuffix("\n").split("\n")),
        "00O section_end:1740798300:step_script\r",
        "00O+\x1b[0K\x1b[32;1mJob succeeded\x1b[0;m",
    ]
    if timestamps:
        text = "".join(f"2025-03-01T03:00:00.123456Z {entry}\n" for entry in entries)
    else:
        text = "".join(entry[4:] if entry.endswith("\r") else f"{entry[4:]}\n" for entry in entries)
    if limit:
        text = f"{text[: text.index(limit)]}\n\x1b[33;1mJob's log exceeded limit of 4194304 bytes.\n"
        text += "Job execution will continue but no more output will be collected.\x1b[0;m\n"
    return text.encode()


@dataclass
class Pipeline:
    host: "GitLabCi"
    record: dict
    at: datetime
    tag: bool
    parents: tuple
    jobs: list = field(default_factory=list)
    bridges: list = field(default_factory=list)

    def job(self, name, output="", status="success", *, archive=None, junit=(), after=0, **fields):
        """`output` is the script's, or a whole log as bytes. `after` is how many jobs' time it waited."""
        number, started = next(self.host.ids), self.at + after * JOB_TIME
        files = self.host.files[number] = {"trace": output if isinstance(output, bytes) else trace(output)}
        files |= {"archive": zipped(archive)} if archive else {}
        files |= {"junit": b"".join(map(gzip.compress, junit))} if junit else {}
        self.jobs.append(
            {
                "id": number,
                "name": name,
                "status": status,
                "ref": self.record["ref"],
                "tag": self.tag,
                "created_at": stamp(self.at),
                "started_at": stamp(started),
                "finished_at": stamp(started + JOB_TIME),
                "commit": {"parent_ids": self.parents, "committed_date": stamp(self.at - JOB_TIME)},
                "pipeline": self.record,
                "artifacts": [{"file_type": kind, "size": len(content)} for kind, content in files.items()],
                "web_url": f"{self.host.address}/-/jobs/{number}",
            }
            | fields
        )
        self.record["updated_at"] = stamp(started + JOB_TIME)
        return self

    def child(self, name):
        child = self.host.pipeline(at=self.at, source="parent_pipeline", sha=self.record["sha"], ref=self.record["ref"])
        bridge = {"name": name, "ref": self.record["ref"], "pipeline": self.record, "downstream_pipeline": child.record}
        self.bridges.append(bridge)
        return child


class GitLabCi(GitLab):
    def __init__(self, store):
        super().__init__()
        self.store, self.address, self.ids = store, f"{self.url}/{PROJECT}", count(1001)
        self.pipelines, self.merge_requests, self.files = {}, {}, {}
        self.knows_file_type = True  # from version 19.4
        self.route("GET", "/projects/{name}", self._project)
        for path, function in {
            "/pipelines": self._pipelines,
            "/pipelines/{pipeline}/jobs": self._jobs,
            "/pipelines/{pipeline}/bridges": self._bridges,
            "/merge_requests/{number}": self._merge_request,
            "/jobs/{job}/trace": lambda request, job: self.files[int(job)]["trace"],
            "/jobs/{job}/artifacts": self._artifacts,
        }.items():
            self.route("GET", f"/projects/{PROJECT_ID}{path}", function)

    def pipeline(self, *, at=None, tag=False, parents=(), **fields):
        """By default a push to main, a day after the pipeline before it."""
        number = next(self.ids)
        at = at or datetime(2025, 3, 1, 3, tzinfo=UTC) + timedelta(days=len(self.pipelines))
        record = {
            "id": number,
            "project_id": PROJECT_ID,
            "status": "success",
            "source": "push",
            "ref": "main",
            "sha": f"{number}" * 10,
            "created_at": stamp(at),
            "updated_at": stamp(at),
            "web_url": f"{self.address}/-/pipelines/{number}",
        } | fields
        self.pipelines[number] = Pipeline(self, record, at, tag, parents)
        return self.pipelines[number]

    def _project(self, request, name):
        if name != PROJECT:
            raise error(404, "404 Project Not Found")
        return {"id": PROJECT_ID}

    def _pipelines(self, request):
        since = datetime.fromisoformat(request.query.get("updated_after", "2000-01-01T00:00:00Z"))
        records = [one.record for one in self.pipelines.values() if one.record["source"] != "parent_pipeline"]
        records = [one for one in records if request.query.get("ref") in (None, one["ref"])]
        records = [one for one in records if datetime.fromisoformat(one["updated_at"]) > since]
        return self.page(request, records if request.query.get("sort") == "asc" else records[::-1])

    def _jobs(self, request, pipeline):
        jobs = self.pipelines[int(pipeline)].jobs
        if request.query.get("include_retried") != "true":
            jobs = list({job["name"]: job for job in jobs}.values())
        return self.page(request, jobs[::-1])

    def _bridges(self, request, pipeline):
        return self.page(request, self.pipelines[int(pipeline)].bridges)

    def _merge_request(self, request, number):
        if int(number) not in self.merge_requests:
            raise self.not_found()
        return self.merge_requests[int(number)]

    def _artifacts(self, request, job):
        kind = request.query.get("file_type", "archive") if self.knows_file_type else "archive"
        if kind not in self.files[int(job)]:
            raise self.not_found()
        return self.store.redirect_to(f"{kind}-{job}", self.files[int(job)][kind])
