"""`lanewatch import https://github.com/OWNER/NAME`, and the same for GitLab."""

import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from http import HTTPStatus
from urllib.parse import SplitResult, urlsplit

from analytics.wording import count
from ingest.importers.ci.selection import Selection
from ingest.importers.found import Context, Finished, FoundRun, PassedOver, Source, SourceError
from ingest.services import github_api_url


@dataclass(frozen=True)
class Service:
    title: str
    variables: tuple[str, ...]  # that may hold the token
    permission: str


GITHUB = Service("GitHub", ("GITHUB_TOKEN", "GH_TOKEN"), "read access to Actions (for a classic token, the repo scope)")
GITLAB = Service("GitLab", ("GITLAB_TOKEN",), "the read_api scope, and the Reporter role or a higher one")
SERVICES = {"github": GITHUB, "gitlab": GITLAB}


@dataclass(frozen=True)
class Address:
    service: Service
    api_url: str
    repository: str  # OWNER/NAME, or a GitLab project's full path
    url: str


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("GitHub Actions and GitLab CI, where PATH is a repository's https:// address")
    group.add_argument("--service", choices=SERVICES, help="what a server of your own runs")
    group.add_argument("--api-url", metavar="URL", help="the API's address, where it is not the usual one")
    group.add_argument(
        "--workflow", action="append", default=[], metavar="PATTERN", help="only these, by file or title; repeatable"
    )
    group.add_argument("--job", action="append", default=[], metavar="PATTERN", help="only these jobs; repeatable")
    group.add_argument(
        "--lane-of", action="append", default=[], type=_lane_rule, metavar="JOB=LANE", help="a job's lane; repeatable"
    )
    group.add_argument("--since", type=_day, metavar="DATE", help="the first day, such as 2026-01-31, in UTC")
    group.add_argument("--until", type=_day, metavar="DATE", help="the last day")


def source(arguments: Namespace) -> Source | None:
    if not re.match(r"https?://", str(arguments.path or ""), re.IGNORECASE):
        for option in ("service", "api_url", "workflow", "job", "lane_of", "since", "until"):
            if getattr(arguments, option):
                raise SourceError(f"--{option.replace('_', '-')} needs a repository's address, which begins https://.")
        return None
    if arguments.since and arguments.until and arguments.since > arguments.until:
        raise SourceError("--since is later than --until.")
    if arguments.lane and not arguments.job:
        raise SourceError("--lane would put every job in one lane. Choose its jobs with --job, or use --lane-of.")
    address = address_of(arguments.path, arguments.service, arguments.api_url)
    selection = Selection(
        workflows=tuple(arguments.workflow),
        jobs=tuple(arguments.job),
        lanes=(*arguments.lane_of, *([("*", arguments.lane)] if arguments.lane else [])),
        branch=arguments.branch or "",
        since=arguments.since,
        until=arguments.until + timedelta(days=1) if arguments.until else datetime.now(UTC),
    )
    return Source(address.url, partial(_find, address, _token(address.service), selection))


def _find(
    address: Address, token: str, selection: Selection, context: Context
) -> Iterator[FoundRun | PassedOver | Finished]:
    from ingest.importers.ci import github, gitlab  # their libraries are slow to load
    from ingest.importers.ci.history import History
    from ingest.importers.ci.web import RequestError, Web

    service = address.service
    web = Web(service.title, address.api_url, token, context.say)
    try:
        opened = (github.Repository if service is GITHUB else gitlab.Project)(web, address.repository)
        runs = opened.runs(selection)
        context.say(f"{service.title} has {count(len(runs), 'run')} to look at.")
        yield from History(selection, context).find(runs)
    except RequestError as error:
        answer = f"{service.title} answered: {str(error).replace(token, '[hidden]').rstrip('.')}."
        if error.is_fault or error.is_rate_limit:
            advice = f"{address.api_url} does not serve requests ({error}). Run the same command again to go on."
        elif error.status == HTTPStatus.UNAUTHORIZED:
            advice = f"The token in {service.variables[0]} is wrong or has expired. {answer}"
        elif error.is_gone:
            advice = f"{address.api_url} has no {address.repository} with CI, or the token may not see it. {answer}"
        else:
            advice = f"The token needs {service.permission}. {answer}"
        raise SourceError(advice) from None


def address_of(url: str, service_name: str | None, api_url: str | None) -> Address:
    parts = _checked(url)
    host, root = parts.hostname or "", f"{parts.scheme}://{parts.netloc.lower()}"
    is_githubs_own = host in ("github.com", "www.github.com") or host.endswith(".ghe.com")
    # Nothing is guessed from another host's name, since a wrong guess would send it the wrong service's token.
    service = SERVICES.get(service_name or ("github" if is_githubs_own else "gitlab" if host == "gitlab.com" else ""))
    if not service:
        raise SourceError(f"Say what {host} runs: --service github or --service gitlab.")

    if api_url:
        _checked(api_url)
    elif service is GITLAB:
        api_url = f"{root}/api/v4"
    else:
        api_url = github_api_url(root)
    api_url = api_url.rstrip("/")
    if service is GITLAB and not api_url.endswith("/api/v4"):
        raise SourceError("GitLab's --api-url ends in /api/v4.")

    # The address may be that of any page of the repository, and the server may stand under a path of its own.
    servers_path = re.sub(r"/api/v[0-9]$", "", urlsplit(api_url).path)
    names = parts.path.removeprefix(f"{servers_path}/").partition("/-/")[0].strip("/").split("/")
    repository = "/".join(names[:2] if service is GITHUB else names).removesuffix(".git")
    if not re.fullmatch(r"[\w.+-]+(/[\w.+-]+)+", repository):
        raise SourceError(f"Give the repository's whole address, such as {root}/OWNER/NAME.")
    return Address(service, api_url, repository, f"{root}{servers_path}/{repository}".lower())


def _checked(url: str) -> SplitResult:
    """The messages do not repeat the address, which may hold a password."""
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise SourceError("An address has the form https://HOST/PATH.")
    if "@" in parts.netloc:
        raise SourceError("Leave the user and the token out of the address. The token is read from the environment.")
    return parts


def _token(service: Service) -> str:
    for variable in service.variables:
        if token := os.environ.get(variable, "").strip():
            if not re.fullmatch(r"[!-~]+", token):  # an HTTP library's complaint about it would print it
                raise SourceError(f"{variable} holds spaces or other characters that no token has.")
            return token
    raise SourceError(f"Set {service.variables[0]} to a {service.title} token with {service.permission}.")


def _lane_rule(text: str) -> tuple[str, str]:
    pattern, _, lane = (part.strip() for part in text.rpartition("="))
    if not pattern or not re.search(r"[^\W_]", lane):
        raise ArgumentTypeError("give it as JOB=LANE, such as 'test (cuda, *)=cuda12'")
    return pattern, lane


def _day(text: str) -> datetime:
    try:
        return datetime.combine(date.fromisoformat(text), time.min, UTC)
    except ValueError:
        raise ArgumentTypeError("give a day, such as 2026-01-31") from None
