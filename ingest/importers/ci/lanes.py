"""The lane of each job of a run. The shards of one job are one lane."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ingest.importers.ci.records import Job
from ingest.importers.ci.selection import Selection

# A number that is a word of its own, as in "test 2/4", "test (gcc, 2)" and "shard2 of 4", but not "cuda12" or "3.2".
_NUMBER = re.compile(
    r"(?:(?<![a-z])(?P<word>shard|part|chunk|split)[ :=#_-]*|(?<![a-z0-9.+/]))"
    r"(?P<number>[0-9]{1,3})(?:(?:/|[ _-]of[ _-])(?P<count>[0-9]{1,3}))?(?![a-z0-9.])",
    re.IGNORECASE,
)
_LEFT_BEHIND = re.compile(r"[ ,:_-]+(?=[,)\]]|$)|(?<=[(\[])[ ,]+")
_EMPTY_BRACKETS = re.compile(r"[ :]*(?:\(\)|\[\])")


class Assignment(NamedTuple):
    lane: str  # the server makes a slug of it
    shard: str  # "2/4", or ""
    is_chosen: bool


class _Shard(NamedTuple):
    whole_name: str
    number: int
    total: int


def assign_lanes(jobs: Sequence[Job], selection: Selection) -> dict[Job, Assignment]:
    """`jobs` are all of the run's, since it takes every shard to tell shards from a matrix of versions."""
    names_by_group = defaultdict(set)
    for job in jobs:
        names_by_group[job.group].add(job.name)
    shards_by_group = {group: _shards_among(names) for group, names in names_by_group.items()}

    assignments = {}
    lanes_of_shards = defaultdict(set)
    for job in jobs:
        shard = shards_by_group[job.group].get(job.name)
        whole_name = shard.whole_name if shard else job.name
        names = [job.name, whole_name, f"{job.group}/{job.name}", f"{job.group}/{whole_name}"]
        lane = selection.lane_for(names) or f"{job.group} {whole_name}".strip()
        assignments[job] = Assignment(
            lane, f"{shard.number}/{shard.total}" if shard else "", selection.takes_job(names)
        )
        lanes_of_shards[job.group, whole_name].add(lane)

    # Numbered jobs that the user sends to lanes of their own are no shards.
    for job in jobs:
        shard = shards_by_group[job.group].get(job.name)
        if shard and len(lanes_of_shards[job.group, shard.whole_name]) > 1:
            assignments[job] = assignments[job]._replace(shard="")
    return assignments


def _shards_among(names: set[str]) -> dict[str, _Shard]:
    """By name. Shards have names that differ in one number, which counts up from the start without a gap."""
    alike: dict[tuple[str, str], list[re.Match[str]]] = defaultdict(list)
    for name in sorted(names):
        for match in _NUMBER.finditer(name):
            alike[name[: match.start("number")], name[match.end("number") :]].append(match)
    # Where two numbers of a name would do, one that is called a shard wins, and otherwise the later one.
    candidates = sorted(alike.values(), key=lambda matches: (_is_called_a_shard(matches[0]), matches[0].start()))
    return {name: shard for matches in candidates if _count_up(matches) for name, shard in _as_shards(matches)}


def _is_called_a_shard(match: re.Match[str]) -> bool:
    return bool(match["word"] or match["count"])


def _count_up(matches: Sequence[re.Match[str]]) -> bool:
    numbers, stated_count = sorted(int(match["number"]) for match in matches), matches[0]["count"]
    if numbers not in (list(range(len(numbers))), list(range(1, len(numbers) + 1))):
        return False
    if stated_count:
        return int(stated_count) == len(numbers)
    # A bare 0 and 1 are more often an option that is off and on.
    return bool(matches[0]["word"]) or numbers[-1] > 1


def _as_shards(matches: Sequence[re.Match[str]]) -> Iterator[tuple[str, _Shard]]:
    for match in matches:
        name = match.string
        # A matrix often has the number of shards as its next value: "test (default, 2, 5, linux)".
        rest = re.sub(rf"^, {len(matches)}(?=[,)\]])", "", name[match.end() :])
        whole_name = _EMPTY_BRACKETS.sub("", _LEFT_BEHIND.sub("", name[: match.start()] + rest))
        yield name, _Shard(" ".join(whole_name.split()) or "shards", int(match["number"]), len(matches))
