"""Numbers as they appear in sentences."""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def percent(share: float) -> str:
    return f"{share:.1%}" if share < 0.01 else f"{share:.0%}"


def duration(seconds: float) -> str:
    return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:,.0f} s"


def some_of(names: list[str]) -> str:
    *first, last = names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} more"]
    return f"{', '.join(first)} and {last}" if first else last


def short(commit: str) -> str:
    return commit[:10]


def last_runs(number: int) -> str:
    return "its last run" if number == 1 else f"its last {number} runs"
