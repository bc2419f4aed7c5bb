"""Every threshold that a project may edit."""

from dataclasses import dataclass, field, fields
from typing import TypeVar

Number = TypeVar("Number", int, float)


def setting(default: Number, least: float, most: float, label: str, explanation: str) -> Number:
    return field(default=default, metadata={"label": label, "help": explanation, "min": least, "max": most})


@dataclass(frozen=True, kw_only=True)
class Policy:
    window_runs: int = setting(200, 10, 1000, "Runs analysed", "How many of a lane's newest tracked runs are read.")
    flaky_certainty: float = setting(
        0.7, 0.5, 0.999, "Certainty to call a test flaky", "Higher gives fewer and later verdicts."
    )
    disable_rate: float = setting(
        0.02, 0, 1, "Failure rate worth disabling", "A flaky test that fails less often is listed without advice."
    )
    broken_runs: int = setting(2, 1, 20, "Failures in a row to call a test broken", "A known flake needs more.")
    outage_share: float = setting(
        0.02, 0.001, 1, "Share of tests in an outage", "The least share of a run's tests that must fail together."
    )
    pressure: float = setting(
        0.8, 0.3, 1, "Timeout pressure", "A test is near its limit when its p95 duration reaches this share of it."
    )
    forecast_days: int = setting(
        21, 0, 90, "Days of timeout warning", "Warn of a test whose trend crosses its limit within this many days."
    )
    headroom: float = setting(
        1.5, 1.3, 5, "Headroom of a suggested limit", "A suggested limit is this many times the test's slow runs."
    )
    absent_runs: int = setting(
        3, 1, 20, "Runs to call a test excluded", "Full runs in a row that lack or skip it, where no inventory tells."
    )
    confidence: float = setting(
        0.95, 0.5, 0.999, "Confidence to re-enable", "How sure it must be that a test no longer fails at its old rate."
    )
    default_rate: float = setting(
        0.05, 0.005, 0.5, "Assumed failure rate", "The rate to rule out for an excluded test whose own is unknown."
    )
    clean_runs: int = setting(10, 1, 1000, "Least clean runs to re-enable", "However often the test used to fail.")
    clean_commits: int = setting(3, 1, 50, "Least commits to re-enable", "The clean runs must cover this many commits.")
    clean_days: int = setting(3, 1, 60, "Least days to re-enable", "The clean runs must fall on this many days.")
    repeat_weight: float = setting(
        0.5, 0, 1, "Worth of a repeat", "What each further pass within one job counts for, against a job of its own."
    )

    def __post_init__(self) -> None:
        for spec in fields(self):
            value, facts = getattr(self, spec.name), spec.metadata
            whole = spec.type is int
            if not isinstance(value, int if whole else (int, float)) or not facts["min"] <= value <= facts["max"]:
                kind = "a whole number" if whole else "a number"
                raise ValueError(f"{facts['label']} must be {kind} from {facts['min']:g} to {facts['max']:g}.")
