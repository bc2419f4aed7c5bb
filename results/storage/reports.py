"""Stores one parsed report."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import zstandard

from analytics.causes import cause_of
from results.lanes import lane_named, mark_stale
from results.models import Lane, Report
from results.naming import runner_of
from results.storage import placing
from results.storage.arrays import CASE, Records, digest, pack, sql_array, to_milliseconds
from results.storage.arrival import Arrival
from results.storage.attempts import IS_RED
from results.storage.merging import merge_run
from results.storage.names import roster_for
from results.storage.sql import rows, writing

OUTPUTS_A_STATEMENT = 2000
OUTPUT_RENEWAL_DAYS = 7


class Stored(NamedTuple):
    report: Report
    repeat: bool


def store_report(project_id: int, arrival: Arrival, *, merge_now: bool = False) -> Stored:
    """A run's later reports are merged at the next refresh, so that a thousand shards cost one merge."""
    cases, outputs = _cases(project_id, arrival)
    names, runner = arrival.names, runner_of(arrival.format)
    if runner != "gtest":  # a parallel run lists tests as they finish, which would give each run a roster of its own
        order = sorted(range(len(names)), key=[name[0] for name in names].__getitem__)
        names, cases = [names[entry] for entry in order], cases[order]
    packed = pack(cases)
    with writing(project_id):
        lane = lane_named(project_id, arrival.lane)
        if copy := placing.earlier_copy(lane, arrival):
            return Stored(copy, repeat=True)
        run = placing.run_for(lane, arrival)
        first = run.id is None
        run.merged = False
        run.save()
        _store_outputs(project_id, outputs)
        copied = ("format", "holds", "filename", "source", "shard", "shards", "attempt", "partial", "about", "counts")
        report = Report.objects.create(
            run=run,
            fingerprint=placing.fingerprint(lane, arrival),
            occasion=placing.occasion(lane, arrival),
            roster_id=roster_for(project_id, runner, arrival.source, names),
            cases=packed,
            **{field: getattr(arrival, field) for field in (*copied, "started", "own_start", "received_at")},
        )
        if first or merge_now:
            merge_run(run, [report] if first else None)
        else:
            mark_stale(Lane.objects.filter(id=lane.id))
    return Stored(report, repeat=False)


def _cases(project_id: int, arrival: Arrival) -> tuple[Records, dict[int, bytes]]:
    cases = np.zeros(len(arrival.names), CASE)
    cases["outcome"] = np.frombuffer(arrival.outcomes, np.uint8)
    cases["ms"] = to_milliseconds(arrival.seconds)
    cases["limit"] = np.nan
    cases["limit"][list(arrival.limits)] = list(arrival.limits.values())
    ids = {text: digest(f"{project_id} {text}".encode()) for text in set(arrival.outputs.values()) if text}
    cases["output"][list(arrival.outputs)] = [ids.get(text, 0) for text in arrival.outputs.values()]
    red = np.flatnonzero(IS_RED[cases["outcome"]] & (cases["output"] != 0)).tolist()
    causes = {text: cause_of(text).key for text in {arrival.outputs[entry] for entry in red}}
    cases["cause"][red] = [causes[arrival.outputs[entry]] for entry in red]
    compressor = zstandard.ZstdCompressor(level=1)
    return cases, {pk: compressor.compress(text.encode()) for text, pk in ids.items()}


def _store_outputs(project_id: int, outputs: Mapping[int, bytes]) -> None:
    """Retention goes by `seen_on`, so it is renewed; but only weekly, since each renewal writes the row again."""
    ids = list(outputs)
    for start in range(0, len(ids), OUTPUTS_A_STATEMENT):
        batch = ids[start : start + OUTPUTS_A_STATEMENT]
        rows(
            "INSERT INTO results_output (id, project_id, packed, seen_on)"
            " SELECT id, %s, packed, current_date FROM unnest(%s::bigint[], %s::bytea[]) u(id, packed)"
            " ON CONFLICT (id) DO UPDATE SET seen_on = current_date WHERE results_output.seen_on < current_date - %s",
            project_id,
            sql_array(batch),
            [outputs[pk] for pk in batch],
            OUTPUT_RENEWAL_DAYS,
        )
