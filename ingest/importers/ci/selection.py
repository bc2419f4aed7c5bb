"""What the user chose to import."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from ingest.importers.found import SourceError


@dataclass(frozen=True, kw_only=True)
class Selection:
    workflows: tuple[str, ...]  # patterns; none means all
    jobs: tuple[str, ...]
    lanes: tuple[tuple[str, str], ...]  # a pattern for jobs, and their lane. The first that fits applies.
    branch: str
    since: datetime | None
    until: datetime  # the first moment that is left out

    def takes_workflow(self, names: Iterable[str]) -> bool:
        return not self.workflows or any(fits(pattern, names) for pattern in self.workflows)

    def takes_job(self, names: Iterable[str]) -> bool:
        return not self.jobs or any(fits(pattern, names) for pattern in self.jobs)

    def lane_for(self, names: Iterable[str]) -> str | None:
        return next((lane for pattern, lane in self.lanes if fits(pattern, names)), None)


def fits(pattern: str, names: Iterable[str]) -> bool:
    """Only `*` is special, since the names of matrix jobs are full of brackets."""
    expression = ".*".join(map(re.escape, pattern.split("*")))
    return any(re.fullmatch(expression, name, re.IGNORECASE) for name in names)


def check_that_each_fits(option: str, patterns: Iterable[str], names: set[str]) -> None:
    for pattern in patterns:
        if names and not fits(pattern, names):
            raise SourceError(f"Nothing fits {option} {pattern!r}. The runs have: {', '.join(sorted(names))}.")
