"""Hands runs to the server, many to a request, and leaves out those that it has."""

import json
import time
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from ingest.formats.limits import MAX_REPORT_BYTES, MIB
from ingest.importers import parcels
from ingest.importers.dating import DatedRun, newest_reports
from ingest.importers.found import FoundRun, PassedOver
from ingest.importers.tally import Tally
from lanewatch_client.console import count
from lanewatch_client.server import Server

PARCEL_RUNS = 100
PARCEL_BYTES = 4 * MIB
PARCEL_FILES = 500
PARCEL_SECONDS = 5  # from a slow source, so that Ctrl-C loses little
LARGEST_RUN_BYTES = MAX_REPORT_BYTES - 2 * PARCEL_BYTES - parcels.LONGEST_LINE  # compressed
MOST_WAITING_FILES = 1000  # on the server. More would only take up its disk.
PATIENCE_SECONDS = 300
SHORTEST_PAUSE, LONGEST_PAUSE = 0.05, 1.0
SAME_EXECUTION = timedelta(minutes=10)  # between the starts that its several reports state
FILES_NAMED = 20  # of a run, by which an earlier import of a part of it is recognised
SAID_OF_A_JOB = ("lane", "run", "job", "job_name", "attempt", "source", "shard", "commit")
SAID_OF_A_RUN = ("branch", "pr", "pr_head", "base", "url", "host")


class Sender:
    """One import on the server. Its runs wait here until there are enough for a request."""

    def __init__(self, server: Server, source: str, tally: Tally) -> None:
        self._server, self._tally = server, tally
        begun = self._post("imports/", {"source": source})
        self._path = f"imports/{begun['id']}/"
        self.finished = frozenset(begun["finished"])
        self._runs: list[tuple[DatedRun, str]] = []
        self._finished_keys: list[str] = []
        self._sent_at = time.monotonic()
        self._wait_until_stored(0)  # what an interrupted try left waiting is not known yet

    def has(self, found: FoundRun) -> bool:
        """By what the source says, before anything is fetched."""
        [answer] = self._ask([_said_of(found, SAID_OF_A_JOB) | _times(started=found.started, ended=found.ended)])
        return bool(answer["known"])

    def add(self, dated: DatedRun, key: str) -> None:
        size, files = dated.run.packed.stat().st_size, len(dated.run.files)
        if size > LARGEST_RUN_BYTES:
            self._tally.pass_over(PassedOver(dated.run.found.origin, "its reports are too large for one request"))
            dated.run.packed.unlink()
            return
        waiting = [file for one, _ in self._runs for file in one.run.files]
        if len(waiting) + files > PARCEL_FILES or sum(file.length for file in waiting) + size > PARCEL_BYTES:
            self._send()
        self._runs.append((dated, key))
        self._send_if_due()

    def note_finished(self, key: str) -> None:
        self._finished_keys.append(key)
        self._send_if_due()

    def finish(self) -> dict[str, Any]:
        """The server's account of the import, once it has stored and analysed it."""
        self._send()
        self._post(f"{self._path}finish/", {})
        self._wait_until_stored(0)
        for pause in _pauses():
            if not (lanes := self._server.get(f"{self._path}progress/")["lanes"]):
                break
            self._tally.show_progress(f"The server has {count(lanes, 'lane')} left to analyse.")
            time.sleep(pause)
        return self._server.get(self._path)

    def _send_if_due(self) -> None:
        is_full = max(len(self._runs), len(self._finished_keys)) >= PARCEL_RUNS
        if is_full or time.monotonic() - self._sent_at > PARCEL_SECONDS:
            self._send()

    def _send(self) -> None:
        if self._runs:
            answers = self._ask([_question(dated, key) for dated, key in self._runs])
            with_answers = zip(self._runs, answers, strict=True)
            if new := [
                (dated, answer["adds_to"] or key) for (dated, key), answer in with_answers if not answer["known"]
            ]:
                self._send_parcel(new)
        if self._finished_keys:
            self._post(f"{self._path}finished/", {"keys": self._finished_keys})
        for dated, _ in self._runs:
            dated.run.packed.unlink()
        self._runs, self._finished_keys, self._sent_at = [], [], time.monotonic()

    def _send_parcel(self, runs: Sequence[tuple[DatedRun, str]]) -> None:
        body = _Parcel(runs)
        headers = {"Content-Type": parcels.CONTENT_TYPE, "Content-Length": str(body.size)}
        receipt = self._server.post(f"{self._path}runs/", {}, body, headers, PATIENCE_SECONDS)
        for (dated, key), error in zip(runs, receipt["errors"], strict=True):
            if error:
                self._tally.pass_over(PassedOver(dated.run.found.origin, f"refused by the server: {error}"))
            else:
                self._tally.add(dated, key)
        if receipt["waiting"] > MOST_WAITING_FILES:
            self._wait_until_stored(MOST_WAITING_FILES)

    def _ask(self, questions: Sequence[dict[str, Any]]) -> list[dict[str, str]]:
        answers: list[dict[str, str]] = self._post(f"{self._path}known/", {"runs": questions})["answers"]
        self._tally.known.update(answer["known"] for answer in answers if answer["known"])
        return answers

    def _wait_until_stored(self, all_but: int) -> None:
        for pause in _pauses():
            if (waiting := self._server.get(f"{self._path}progress/")["waiting"]) <= all_but:
                return
            self._tally.show_progress(f"The server has {count(waiting, 'report')} left to read.")
            time.sleep(pause)

    def _post(self, path: str, content: dict[str, Any]) -> dict[str, Any]:
        headers = {"Content-Type": "application/json"}
        return self._server.post(path, {}, json.dumps(content).encode(), headers, PATIENCE_SECONDS)


class _Parcel:
    """Can be read again for each try."""

    def __init__(self, runs: Sequence[tuple[DatedRun, str]]) -> None:
        self._parts = [(_label(dated, key), dated.run.packed) for dated, key in runs]
        self.size = sum(len(label) + packed.stat().st_size for label, packed in self._parts)

    def __iter__(self) -> Iterator[bytes]:
        for label, packed in self._parts:
            yield label
            with packed.open("rb") as content:
                while chunk := content.read(MIB):
                    yield chunk


def _label(dated: DatedRun, key: str) -> bytes:
    run, found = dated.run, dated.run.found
    parameters = _said_of(found, (*SAID_OF_A_JOB, *SAID_OF_A_RUN))
    parameters |= _times(started=dated.started, committed=found.committed)
    parameters |= {"run": key, "parents": ",".join(found.parents)}
    flags = {"partial": found.partial or run.lacks_a_report, "undated": dated.is_undated}
    parameters |= {name: "yes" for name, is_set in flags.items() if is_set}
    return parcels.label(parameters, [(file.name, file.length) for file in run.files])


def _question(dated: DatedRun, key: str) -> dict[str, Any]:
    """What the server needs to tell whether it has the run: see ingest/imports/known.py."""
    self_dated = newest_reports(dated.run, SAME_EXECUTION)
    named = [] if dated.run.found.run else dated.run.results[:FILES_NAMED]  # CI's own id joins a run's parts
    return {
        **_said_of(dated.run.found, SAID_OF_A_JOB),
        **_times(started=dated.date, ended=dated.run.found.ended),
        "run": key,
        "digests": [file.digest for file in self_dated or dated.run.results],
        "self_dated": bool(self_dated),
        "names": {file.digest: printable(file.name) for file in named if file.started},
    }


def _said_of(found: FoundRun, names: Sequence[str]) -> dict[str, str]:
    return {name: printable(str(value)) for name in names if (value := getattr(found, name))}


def _times(**moments: datetime | None) -> dict[str, str]:
    return {name: moment.isoformat() for name, moment in moments.items() if moment}


def printable(text: str) -> str:
    """A name from a disk or an archive may hold anything."""
    return "".join(character if character.isprintable() else "?" for character in text)


def _pauses() -> Iterator[float]:
    pause = SHORTEST_PAUSE
    while True:
        yield pause
        pause = min(2 * pause, LONGEST_PAUSE)
