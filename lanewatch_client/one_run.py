"""Keeps `upload` from filing the reports of several runs as one, under today's commit."""

from __future__ import annotations

import gzip
import json
import zlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from lanewatch_client import glance
from lanewatch_client.console import ClientError
from lanewatch_client.several_runs import Glance, sign_of_several_runs


def refuse_several_runs(reports: Sequence[Path]) -> None:
    if len(reports) > 1 and (sign := sign_of_several_runs(map(_glance_at, reports))):
        raise ClientError(
            f"Nothing was sent. These reports are of several runs: {sign}. `upload` sends one run, of this checkout."
            " For history, use `lanewatch import FOLDER --lane LANE`, where Lanewatch itself is installed."
            " If they are one run after all, add --one-run."
        )


def _glance_at(report: Path) -> Glance:
    head = _text_of(report, glance.HEAD_CHARACTERS)
    kind = glance.kind_of(head)
    started = glance.start_of(head, kind) or glance.moment_in(str(report))
    return Glance(str(report), kind, started, partial(_text_of, report, glance.SAMPLED_CHARACTERS))


def _text_of(report: Path, size: int) -> str:
    """Nothing for a bad file, whose cause the server will tell; nor for a pipe, which can be read only once."""
    if not report.is_file():
        return ""
    try:
        with gzip.open(report) if report.suffix == ".gz" else report.open("rb") as content:
            start = content.read(size)
    except (OSError, EOFError, zlib.error):
        return ""
    return start.decode(json.detect_encoding(start), errors="replace")
