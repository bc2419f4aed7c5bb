"""What the project's other lanes know: the reference lane, and where else a test runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analytics.arrays import Flags, Integers, Reals
from analytics.history import LaneFacts, Peer
from analytics.window import Times, Window

LEAST_OVERLAP = 0.5  # of a coverage lane's tests, in a reference that it picks itself
NO_TIME = np.datetime64("NaT", "s")


def same_kind(one: LaneFacts, other: LaneFacts) -> bool:
    """As far as is known."""
    pairs = (one.architecture, other.architecture), (one.accelerator, other.accelerator)
    return all(ours == theirs or not ours or not theirs for ours, theirs in pairs)


def choose_reference(window: Window, peers: Sequence[Peer]) -> Peer | None:
    lane = window.history.lane
    if lane.reference:
        return next((peer for peer in peers if peer.lane.name == lane.reference), None)
    if not lane.coverage:
        return None
    ours = np.unique(np.concatenate([window.ids, *(listing.tests for listing in window.history.listings[-1:])]))
    best, best_score = None, 0.0
    for peer in sorted(peers, key=lambda peer: peer.lane.name):
        if peer.lane.coverage or not same_kind(lane, peer.lane) or peer.snapshot.empty:
            continue
        theirs = peer.snapshot.index[peer.snapshot["due"].to_numpy(bool)]
        shared = np.isin(ours, theirs).sum()
        score = shared / max(len(ours) + len(theirs) - shared, 1) + _likeness(lane, peer.lane)
        if shared >= LEAST_OVERLAP * len(ours) and score > best_score:
            best, best_score = peer, score
    return best


def _likeness(lane: LaneFacts, other: LaneFacts) -> float:
    """Settles the choice between lanes with much the same tests."""
    ours, theirs = (set(re.findall(r"[^\W_]+", one.name)) for one in (lane, other))
    return (
        0.2 * len(ours & theirs) / max(len(theirs), 1)
        + 0.05 * ((lane.accelerator or "none") == (other.accelerator or "none"))
        + 0.05 * (lane.architecture == other.architecture)
    )


@dataclass(frozen=True)
class Elsewhere:
    """Per test asked about."""

    runs: Flags
    passes: Flags
    applicable: Flags  # no lane runs it, or one does that has nothing this lane lacks
    known: Flags
    kept: Flags  # some lane still has it
    seen_at: Times  # the newest sighting
    gone_at: Times  # when it left the last lane to lose it


def look_elsewhere(lane: LaneFacts, peers: Sequence[Peer], test_ids: Integers) -> Elsewhere:
    runs, passes, alike, known, kept = np.zeros((5, len(test_ids)), bool)
    seen_at, gone_at = np.full((2, len(test_ids)), NO_TIME)
    for peer in peers if len(test_ids) else ():
        snapshot = peer.snapshot
        row = snapshot.index.get_indexer(pd.Index(test_ids))
        if not len(there := np.flatnonzero(row >= 0)):
            continue
        row = row[there]
        known[there] = True
        running = snapshot["runs"].to_numpy(bool)[row]
        runs[there] |= running
        passes[there] |= snapshot["passes"].to_numpy(bool)[row]
        if not _has_more(peer.lane, lane):
            alike[there] |= running
        seen, gone = (snapshot[name].to_numpy("datetime64[s]")[row] for name in ("seen_at", "gone_at"))
        seen_at[there] = np.fmax(seen_at[there], seen)
        kept[there] |= np.isnat(gone)
        gone_at[there] = np.fmax(gone_at[there], gone)
    return Elsewhere(runs, passes, alike | ~runs, known, kept, seen_at, gone_at)


def passing_lanes(peers: Sequence[Peer], test_ids: Integers, since: Times) -> tuple[list[list[str]], bool]:
    """For each test, the lanes that have passed it since its time; and whether any has yet to get that far."""
    lanes: list[list[str]] = [[] for _ in test_ids]
    behind = False
    for peer in peers if len(test_ids) else ():
        passed_at = peer.snapshot["passed_at"].reindex(test_ids).to_numpy("datetime64[s]")
        behind |= bool((passed_at < since).any())
        for place in np.flatnonzero(passed_at >= since):
            lanes[place].append(peer.lane.name)
    return lanes, behind


def _has_more(other: LaneFacts, lane: LaneFacts) -> bool:
    """Whether a test that runs there might need hardware that this lane lacks."""
    other_architecture = bool(lane.architecture and other.architecture) and lane.architecture != other.architecture
    return other_architecture or other.accelerator not in ("", "none", lane.accelerator)


def medians_on(peer: Peer | None, window: Window) -> Reals:
    if peer is None or peer.snapshot.empty:
        return np.full(len(window.ids), np.nan)
    medians = peer.snapshot["median"].reindex(window.ids).to_numpy(np.float64)
    return np.where(medians > 0, medians, np.nan)


def likely_seconds(window: Window, own: Reals, peers: Sequence[Peer]) -> Reals:
    """Each test's duration on the first peer that times it, scaled by how this lane compares on the other tests."""
    likely = np.full(len(window.ids), np.nan)
    for peer in peers:
        theirs = medians_on(peer, window)
        ratios = (own / theirs)[(own > 0) & (theirs > 0.01)]
        if len(ratios):
            likely = np.where(np.isnan(likely), theirs * np.median(ratios), likely)
    return likely
