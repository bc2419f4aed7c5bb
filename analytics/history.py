"""What analysis reads: one lane's recent runs, and what is on record about its tests and its peers.

Times are naive UTC `datetime64[s]` in frames, and aware `datetime` elsewhere.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analytics.arrays import Flags, Integers, Reals
from analytics.conclusions import Exclusion, Finding, LimitChange
from analytics.diagnosis.faults import CauseKind
from analytics.peers.standing import Records, Standing


@dataclass(frozen=True)
class LaneFacts:
    name: str
    architecture: str = ""  # empty when unknown
    accelerator: str = ""  # "cuda", "rocm" and so on; "none" for a CPU lane; empty when unknown
    coverage: bool = False
    reference: str = ""  # the lane that a maintainer or uploader named; empty leaves the choice to analysis


@dataclass(frozen=True)
class Listing:
    """What one run's inventories registered. It proves absence only for tests whose scope it covers in full."""

    tests: NDArray[np.int64]
    scopes: frozenset[int]

    def lists(self, test_ids: Integers) -> Flags:
        return np.isin(test_ids, self.tests)

    def lacks(self, test_ids: Integers, scopes: Integers) -> Flags:
        """Which of some tests, each with its scope, it proves to be absent."""
        return ~self.lists(test_ids) & np.isin(scopes, list(self.scopes))


class Timeline(NamedTuple):
    """When the attempts of one ctest invocation ran. The arrays have an item for each attempt."""

    row: int
    columns: Integers
    starts: Reals  # in seconds from the first start; two attempts overlapped exactly when their spans do
    ends: Reals
    outcomes: Integers  # each attempt's own Outcome


class ProofTask(NamedTuple):
    """A change claimed to fix a quarantined test, and one of its pushes was asked to pass it so many times."""

    test_id: int
    head: str
    repeats: int
    was_muted: bool  # and so ran in the change's full suite too


def _no_cascades() -> pd.DataFrame:
    return pd.DataFrame(columns=["row", "column", "victims", "certain"])


@dataclass(frozen=True)
class History:
    """A window of one lane. Matrices have a row per run, oldest first, and a column per test."""

    lane: LaneFacts
    runs: pd.DataFrame
    """run_id; at (the commit's place in history, which orders the rows); started; commit ("" is unknown); branch; pr;
    tracked (on the lane's tracked branch: none is, on a lane of pull requests); trial; full (not declared partial,
    every shard came, the build did not fail); host; toolchain (text that changes when the lane's facts do);
    default_limit (seconds or NaN); limit_set and listing (a position in the fields below, or -1); received (when the
    server first heard of the run, which places it before or after a quarantine; `started` stands in without it);
    merged (its code is, or has since become, the tracked branch's: true of that branch's own runs and trials, and of a
    merged change's final code); merged_at (the place in history where it did, or NaT); head (the change's own commit,
    where `commit` is a merge that CI made). Without the last three, no change has been merged. Optionally
    undated (an import made its `started` up, to give it a place in the order)."""
    tests: pd.DataFrame
    """Indexed by test id, ascending. family (equal for the cases of one typed or parameterised test, else 0);
    suite (equal for related tests); scope (equal for tests that one kind of inventory would list); placeholder (a
    nameless set-up failure or X_NOT_BUILT: it appears only when something broke, so absence means that it is fine);
    entry (the test id of the CTest entry that a case runs inside, else 0; a frame without the column has no cases)."""
    outcome: NDArray[np.uint8]  # the final Outcome
    seconds: NDArray[np.float32]  # of the final attempt; NaN when unknown
    attempts: NDArray[np.uint8]  # executed attempts; 0 when skipped, disabled, not run or absent
    failures: pd.DataFrame
    """One row per red attempt, those followed by a pass included: row, column, outcome, seconds, cause (0: no text)."""
    limit_sets: NDArray[np.float32]  # a row per set; inf is no limit; NaN with an origin means that the default holds
    limit_origins: NDArray[np.uint8]  # LimitOrigin, shaped like limit_sets
    listings: Sequence[Listing]
    cascades: pd.DataFrame = field(default_factory=_no_cascades)
    """One row per cascade: row, column (the culprit), victims (how many), certain (False for a suspect)."""
    timelines: Sequence[Timeline] = ()  # of the newest runs, serial ones too; needed only when something failed
    cause_kinds: Mapping[int, CauseKind] = field(default_factory=dict)  # by cause; needed only with timelines
    proof_tasks: Sequence[ProofTask] = ()  # of the changes that have trials here


class Peer(Protocol):
    """Another active lane of the project, as its last analysis left it."""

    @property
    def lane(self) -> LaneFacts: ...

    @property
    def standing(self) -> Standing: ...

    @property
    def medians(self) -> pd.Series:
        """Each test's duration in seconds, by id. It is the one large part of a snapshot, and is seldom needed."""

    @property
    def blips(self) -> Records:
        """As analytics/peers/blips.py describes them."""


class Separation(NamedTuple):
    """Accepted `serialize` advice. Tests with one lock are kept apart from each other."""

    test_id: int
    lock: str  # "" is RUN_SERIAL, which keeps the test apart from every other
    since: datetime


@dataclass(frozen=True)
class Record:
    """What outlasts the window."""

    quarantines: pd.DataFrame
    """Past and present entries that cover the lane: test_id, mode, since, until (NaT while in force), rate (the failure
    rate on record when it was made, or NaN). The entries in force for a test all have the mode that applies."""
    raised_limits: pd.Series  # accepted timeout raises, in seconds, by test id
    exclusions: Sequence[Exclusion] = ()  # ledger entries that began before the window and were open at its start
    findings: Sequence[Finding] = ()  # the lane's findings before this analysis
    separations: Sequence[Separation] = ()  # those in force
    raised_at: Mapping[int, datetime] = field(default_factory=dict)  # when each of raised_limits was accepted
    limit_raises: Sequence[LimitChange] = ()  # of single tests, from earlier reports and from scans, oldest first
    only_for_all_lanes: Collection[int] = ()  # the tests in `quarantines` that never had an entry for this lane itself
