"""Loads a span of runs into the arrays and frames that analysis reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from advice import models
from advice.models import Quarantine
from advice.quarantine.entries import in_force
from advice.refresh.inside_runs import (
    cascade_frame,
    charge_held_entries,
    excuse_entries_before_their_cases,
    fill_in_cases,
    find_entries,
    rows_of_skipping,
    timelines,
)
from advice.refresh.one_offs import OneOffs, find_one_offs
from analytics.diagnosis.causes import CauseKind, cause_of
from analytics.history import History, LaneFacts, Listing, ProofTask
from lanewatch_client.limits import limit_in_force
from results.arrays import FAILURE, LIMIT, Ids, sql_array, to_seconds, unpack
from results.commits.merges import head_of, merged_at
from results.formats import Runner
from results.identity.name_lists import load_name_lists
from results.models import Lane, LimitSet, Run
from results.runs.blame import own_results
from results.runs.reading import Results, load_results, output_texts
from results.runs.toolchain import toolchains
from results.sql import rows

RUNS_SEARCHED_FOR_SKIP_REASONS = 10
MOST_REMEMBERED_CAUSES = 100_000
NO_IDS = np.empty(0, np.int64)
TEST_FACTS = np.dtype([("family", ">i4"), ("suite", ">i4"), ("placeholder", "?"), ("ctest", "?"), ("scope", ">i4")])

# By cause and output id. An output never changes, and a lane's next analysis meets nearly all the same ones.
_remembered_kinds: dict[tuple[int, int], CauseKind] = {}


@dataclass(frozen=True)
class Loaded:
    history: History
    output_by_cause: dict[int, int]
    skip_output_by_test: dict[int, int]
    quarantine: dict[int, Quarantine]  # the entries in force, by test id


class _Inventory(NamedTuple):
    name_list_id: int
    covers: tuple[tuple[str, str], ...]  # each runner and source that it lists in full


def lane_facts(lane: Lane) -> LaneFacts:
    return LaneFacts(lane.name, lane.architecture, lane.accelerator, lane.coverage, lane.reference)


def load(lane: Lane, runs: Sequence[Run]) -> Loaded:
    by_run = load_results(run.id for run in runs)
    runs = [run for run in runs if run.id in by_run]  # one may have just been deleted
    results = [by_run[run.id] for run in runs]
    quarantine = in_force(lane)
    one_offs = find_one_offs(runs, results, spared=quarantine)
    results = list(map(one_offs.folded, results))
    tests, names, columns = _columns(results)

    own = [own_results(one) for one in results]

    shape = len(runs), len(tests)
    outcome, attempts = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
    seconds = np.full(shape, np.nan, np.float32)
    for row, (one, places) in enumerate(zip(results, columns, strict=True)):
        outcome[row][places] = own[row].outcomes
        attempts[row][places] = own[row].attempts
        seconds[row][places] = one.seconds
    seconds[:, one_offs.is_shared_column(tests)] = np.nan

    red = np.concatenate([np.empty(0, FAILURE), *(one.failures for one in own)])
    red_columns = [places[one.failures["position"]] for one, places in zip(own, columns, strict=True)]
    failures = {
        "row": np.repeat(np.arange(len(runs)), np.array([len(one.failures) for one in own], int)),
        "column": np.concatenate([NO_IDS, *red_columns]),
        "outcome": red["outcome"],
        "seconds": to_seconds(red["ms"]),
        "cause": red["cause"],
    }
    test_frame, ctest_scopes = _test_frame(tests, names)
    test_frame["placeholder"] |= one_offs.holds(tests)
    test_frame["entry"], failure_frame = 0, pd.DataFrame(failures)
    if any(run.has_cases_in_entries for run in runs):
        skipped_from = rows_of_skipping(quarantine, runs, tests)
        entry_of, cases_known_from = find_entries(tests, results, columns)
        test_frame["entry"] = entry_of
        fill_in_cases(outcome, attempts, tests, entry_of, results, columns, skipped_from)
        failure_frame = excuse_entries_before_their_cases(
            outcome, attempts, failure_frame, entry_of, tests, cases_known_from
        )
        is_entry, held = np.isin(tests, entry_of), np.isin(tests, list(quarantine))
        trials = [run.trial for run in runs]
        failure_frame = charge_held_entries(outcome, attempts, failure_frame, is_entry, held, trials)
    limit_set, limit_ids = _positions([one.stored.limit_set_id for one in results])
    listing, inventories = _positions([_inventory_of(one) for one in results])
    output_by_cause = dict(zip(red["cause"].tolist(), red["output"].tolist(), strict=True))
    timed = timelines(runs, tests) if len(red) else []
    history = History(
        lane_facts(lane),
        _run_frame(lane, runs).assign(limit_set=limit_set, listing=listing),
        test_frame,
        outcome,
        seconds,
        attempts,
        failure_frame,
        *_limits(limit_ids, tests),
        _listings(inventories, ctest_scopes, one_offs),
        cascades=cascade_frame(results, columns),
        timelines=timed,
        cause_kinds=_cause_kinds(lane, output_by_cause) if timed else {},
        proof_tasks=_proof_tasks(lane, runs),
    )
    return Loaded(history, output_by_cause, _skips(results), quarantine)


def _proof_tasks(lane: Lane, runs: Sequence[Run]) -> list[ProofTask]:
    tried = {run.commit for run in runs if run.trial and run.commit}
    stored = models.ProofTask.objects.filter(run__project=lane.project_id, run__lane=lane, run__commit__in=tried)
    return [
        ProofTask(task.test_id, head_of(task.run), task.repeats, was_muted=task.mode == Quarantine.Mode.MUTE)
        for task in stored.exclude(mode="").select_related("run").order_by("id")
    ]


def _cause_kinds(lane: Lane, output_by_cause: Mapping[int, int]) -> dict[int, CauseKind]:
    if len(_remembered_kinds) > MOST_REMEMBERED_CAUSES:
        _remembered_kinds.clear()
    known = {pair: _remembered_kinds.get(pair) for pair in output_by_cause.items()}
    unread = [pair for pair, kind in known.items() if kind is None]
    texts = output_texts(lane.project_id, (output for _, output in unread))
    read = {(cause, output): cause_of(texts[output]).kind for cause, output in unread if output in texts}
    _remembered_kinds.update(read)
    return {cause: kind for (cause, _), kind in (known | read).items() if kind is not None}


def _columns(results: Sequence[Results]) -> tuple[Ids, Ids, list[Ids]]:
    """Every test of these runs, ascending; the newest name of each; and for each run, its tests' places among them."""
    by_name_list = {one.stored.name_list_id: one for one in results}  # most runs share one
    newest_first = list(by_name_list.values())[::-1]
    tests, first = np.unique(np.concatenate([NO_IDS, *(one.tests for one in newest_first)]), return_index=True)
    names = np.concatenate([NO_IDS, *(one.names for one in newest_first)])[first]
    places = {pk: np.searchsorted(tests, one.tests) for pk, one in by_name_list.items()}
    return tests, names, [places[one.stored.name_list_id] for one in results]


def _inventory_of(results: Results) -> _Inventory | None:
    stored = results.stored
    return _Inventory(stored.inventory_id, tuple(map(tuple, stored.inventoried))) if stored.inventory_id else None


def naive_times(times: Sequence[datetime | None]) -> np.typing.NDArray[np.datetime64]:
    return np.array([time and time.replace(tzinfo=None) for time in times], "datetime64[us]")


def _run_frame(lane: Lane, runs: Sequence[Run]) -> pd.DataFrame:
    def column(field: str, dtype: type) -> "pd.Series[Any]":
        return pd.Series([getattr(run, field) for run in runs], dtype=dtype)

    merged = merged_at(lane, runs)
    return pd.DataFrame(
        {
            "run_id": column("id", int),
            "at": naive_times([run.at for run in runs]),
            "received": naive_times([run.received_at for run in runs]),
            "started": naive_times([run.started for run in runs]),
            **{field: column(field, str) for field in ("commit", "branch", "pr", "host")},
            **{field: column(field, bool) for field in ("tracked", "trial")},
            "merged": pd.Series([run.id in merged for run in runs], dtype=bool),
            "merged_at": naive_times([merged.get(run.id) for run in runs]),
            "head": pd.Series([head_of(run) for run in runs], dtype=str),
            "undated": pd.Series(["undated" in run.facts for run in runs], dtype=bool),
            "full": ~column("gap", bool),
            "toolchain": pd.Series(toolchains(runs), dtype=str),
            "default_limit": pd.Series(_default_limits(lane, runs), dtype=float),
        }
    )


def _default_limits(lane: Lane, runs: Sequence[Run]) -> list[float | None]:
    """None for a run that states none. The lane's own stands in when no tracked run here states one."""
    stated = any(run.default_limit is not None for run in runs if run.is_main)
    fallback = None if stated else lane.default_limit
    reported = (fallback if run.default_limit is None else run.default_limit for run in runs)
    return [limit_in_force(None, lane.default_limit_given(default)) for default in reported]


def _test_frame(tests: Ids, names: Ids) -> tuple[pd.DataFrame, set[int]]:
    """Analysis needs only to know which texts are equal, so the database sends their hashes, in one string."""
    [(sent,)] = rows(
        "SELECT string_agg(int4send(CASE family WHEN '' THEN 0 ELSE hashtext(family) END)"
        " || int4send(CASE suite WHEN '' THEN 0 ELSE hashtext(suite) END) || boolsend(placeholder)"
        " || boolsend(runner = 'ctest') || int4send(hashtext(runner || ' ' || source)), '' ORDER BY place)"
        " FROM unnest(%s::int[]) WITH ORDINALITY u(name, place)"
        " JOIN results_name n ON n.id = u.name JOIN results_test t ON t.id = n.test_id",
        sql_array(names),
    )
    facts = np.frombuffer(sent or b"", TEST_FACTS)
    numbers = {name: facts[name].astype(np.int64) for name in ("family", "suite", "scope")}
    frame = pd.DataFrame({**numbers, "placeholder": facts["placeholder"]}, index=pd.Index(tests, name="test_id"))
    return frame, set(np.unique(numbers["scope"][facts["ctest"]]).tolist())


def _positions(keys: Sequence[Any]) -> tuple[Ids, list[Any]]:
    """Each key's place among the distinct ones, or -1 for None; and those."""
    places = {key: place for place, key in enumerate(dict.fromkeys(filter(None, keys)))}
    return np.array([places.get(key, -1) for key in keys], np.int64), list(places)


def _limits(ids: Sequence[int], tests: Ids) -> tuple[np.typing.NDArray[np.float32], np.typing.NDArray[np.uint8]]:
    seconds, origins = np.full((len(ids), len(tests)), np.nan, np.float32), np.zeros((len(ids), len(tests)), np.uint8)
    stored = LimitSet.objects.in_bulk(ids)
    for row, pk in enumerate(ids):
        table = unpack(stored[pk].limits, LIMIT)
        table = table[np.isin(table["test"], tests)]
        places = np.searchsorted(tests, table["test"])
        seconds[row, places], origins[row, places] = table["seconds"], table["origin"]
    return seconds, origins


def _listings(inventories: Sequence[_Inventory], ctest_scopes: set[int], one_offs: OneOffs) -> list[Listing]:
    if not inventories:
        return []
    name_lists = load_name_lists(one.name_list_id for one in inventories)
    sources = list({" ".join(source) for one in inventories for source in one.covers})
    scope_of = dict(rows("SELECT source, hashtext(source) FROM unnest(%s::text[]) source", sources))
    listings = []
    for inventory in inventories:
        scopes = {scope_of[" ".join(source)] for source in inventory.covers}
        # A CTest inventory with no source lists the whole build, whichever sources then ran it.
        if (Runner.CTEST, "") in inventory.covers:
            scopes |= ctest_scopes
        listed = np.unique(name_lists[inventory.name_list_id].tests)
        listings.append(Listing(listed[~one_offs.holds(listed)], frozenset(scopes)))
    return listings


def _skips(results: Sequence[Results]) -> dict[int, int]:
    reasons: dict[int, int] = {}
    for one in results[-RUNS_SEARCHED_FOR_SKIP_REASONS:]:
        skips = one.skips
        reasons |= zip(one.tests[skips["position"]].tolist(), skips["output"].tolist(), strict=True)
    return reasons
