"""The options that every command shares, and what they make of the job at hand."""

from __future__ import annotations

import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from lanewatch_client import checkout, server
from lanewatch_client.build import BEFORE_THE_BUILD, Build
from lanewatch_client.ci import CiJob, describe_job
from lanewatch_client.console import ClientError
from lanewatch_client.machine import describe_machine
from lanewatch_client.outbox import digest

FOUND_OUT = {
    "commit": "the commit that was tested",
    "branch": "its branch",
    "pr": "the pull request's number",
    "base": "the commit on the tracked branch that the change is built on",
    "committed": "the commit's date, in ISO 8601",
    "run": "CI's id for the run, the same for all its shards",
    "job": "CI's id for this job, which no other job of the run has",
    "job_name": "the job's name, which stays the same when it is run again",
    "attempt": "which try of the job this is, from 1",
}
OPTIONAL = {
    "started": "when the run began, in ISO 8601",
    "source": "the binary or build that the results come from",
    "shard": "i/n, where jobs share the lane's tests",
    "reference": "the lane that this one should match",
}
LONGEST_JOB_NAME = 200


def add_arguments(parser: ArgumentParser) -> None:
    parser.allow_abbrev = False
    server.add_arguments(parser)
    parser.add_argument(
        "--lane", default=os.environ.get("LANEWATCH_LANE"), help="this CI configuration (default: LANEWATCH_LANE)"
    )
    for name, meaning in OPTIONAL.items():
        parser.add_argument(f"--{name}", help=meaning)
    parser.add_argument("--coverage", action="store_true", help="the lane is a coverage build")
    parser.add_argument(
        "--fact", action="append", default=[], type=_fact, metavar="NAME=VALUE", help="such as cudnn=9.1; repeatable"
    )
    found_out = parser.add_argument_group("read from the CI system or git, unless given")
    found_out.add_argument("--target", metavar="BRANCH", help="the branch that the change leads to, to find its base")
    for name, meaning in FOUND_OUT.items():
        found_out.add_argument("--" + name.replace("_", "-"), help=meaning)


def query_for(arguments: Namespace, build: Build, *, runs_the_tests: bool) -> dict[str, str]:
    """The parameters of this job's uploads."""
    if not arguments.lane:
        raise ClientError("Name the lane, such as cuda12 or arm: LANEWATCH_LANE, or --lane.")
    given = {name: getattr(arguments, name) for name in ("lane", *FOUND_OUT, *OPTIONAL) if getattr(arguments, name)}
    hints = {**given, "target": arguments.target or ""}
    if ci_job := describe_job():
        tested = checkout.in_ci(ci_job.trigger, hints, build.source, runs_the_tests=runs_the_tests)
        found_out = {**_job_parameters(ci_job, build), **tested}
    else:
        found_out = {"job_name": shortened(build.variant), **checkout.outside_ci(hints, build.source)}
    query = {**describe_machine(build), **dict(arguments.fact), **_said(found_out), **given}
    query["coverage"] = "1" if arguments.coverage else ""
    return _said(query)


def _job_parameters(ci_job: CiJob, build: Build) -> dict[str, str]:
    name = ci_job.job_name
    if name and ci_job.legs_share_the_name:  # or a re-run of one leg would replace the failures of the others
        name = BEFORE_THE_BUILD.join(filter(None, (name, build.variant)))
    return {
        "run": ci_job.run,
        "job": shortened(ci_job.job),
        "job_name": shortened(name),
        "attempt": ci_job.attempt,
        "url": ci_job.url if re.fullmatch(r"https?://\S+", ci_job.url) else "",
    }


def shortened(name: str) -> str:
    """Names that differ only in what is cut off stay different."""
    if len(name) <= LONGEST_JOB_NAME:
        return name
    return name[: LONGEST_JOB_NAME - len(digest(name))] + digest(name)


def _said(parameters: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in parameters.items() if value}


def _fact(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError("give it as NAME=VALUE")
    return name, value
