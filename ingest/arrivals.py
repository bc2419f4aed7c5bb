"""Puts together what a file says and what its uploader said."""

import re
from datetime import UTC, datetime
from typing import Any, cast

from ingest.formats import records
from ingest.models import Upload
from results.lanes import usual_architecture
from results.models import Report
from results.storage.arrival import About, Arrival


def arrival_of(upload: Upload, report: records.Report) -> Arrival:
    query = upload.query
    started = datetime.fromisoformat(query["started"]) if "started" in query else None
    # gtest writes 1970 when nothing started.
    stated = report.started if report.started and 1970 < report.started.year < 9000 else None
    own_start = stated and stated.replace(tzinfo=stated.tzinfo or UTC).astimezone(UTC)
    shard, shards = map(int, query.get("shard", "1/1").split("/"))
    commit = query.get("commit") or report.commit[:200]
    # CDash users put a pull request's number in ChangeId.
    change = report.change if re.fullmatch(r"[0-9]{1,6}", report.change) and not query["branch"] else ""
    anonymous = not (query.get("run") or commit)
    return Arrival(
        lane=upload.lane,
        run=query.get("run", ""),
        commit=commit,
        branch=query["branch"],
        pr=query.get("pr") or change,
        trial=query.get("trial", False),
        started=started or min(own_start or upload.received_at, upload.received_at),
        own_start=own_start,
        occasion=query.get("started") or query.get("stamp") or (query["together"] if anonymous else ""),
        submitted="stamp" in query,
        occasion_may_be_reused="stamp" in query and not started and not query.get("commit"),
        received_at=upload.received_at,
        source=query.get("source", ""),
        shard=shard,
        shards=shards,
        attempt=query.get("attempt", 1),
        partial=query.get("partial", False) or report.partial,
        filename=upload.filename,
        content_digest=upload.digest,
        about=_about(query, report),
        format=report.format,
        holds=_holds(report.format),
        counts={} if report.format.is_inventory else report.counts(),
        names=report.names,
        outcomes=report.outcomes,
        seconds=report.seconds,
        outputs=report.outputs,
        limits=report.limits,
    )


def _holds(kind: records.Format) -> str:
    if kind is records.Format.CTEST_PART:
        return Report.Holds.FACTS
    return Report.Holds.INVENTORY if kind.is_inventory else Report.Holds.RESULTS


def _about(query: dict[str, Any], report: records.Report) -> About:
    facts = report.facts | query["facts"]
    told = {
        "architecture": usual_architecture(report.architecture or query.get("architecture", ""))[:40],
        "host": (report.host or query.get("host", ""))[:200],
        "accelerator": query.get("accelerator", "").lower(),
        "url": query.get("url"),
        "committed": query.get("committed"),
        "reference": query.get("reference"),
        "facts": facts,
        "errors": report.errors,
        "tests": len(report.names) if report.format.is_inventory else 0,
    }
    about = {key: value for key, value in told.items() if value}
    # For these two, False and 0 say something.
    flags = {"coverage": query.get("coverage"), "default_limit": query.get("timeout")}
    return cast(About, about | {key: value for key, value in flags.items() if value is not None})
