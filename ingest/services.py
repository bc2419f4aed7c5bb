"""What importing, signing in and posting all need to know of GitHub, GitLab and other web services."""

import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from urllib.parse import urlsplit

RATE_LIMIT_PREFIXES = ("x-ratelimit", "ratelimit")  # of GitHub's headers, and of GitLab's


def github_api_url(server: str) -> str:
    """GitHub's own servers have the API on a host of its own, and GitHub Enterprise Server under a path."""
    name = (urlsplit(server).hostname or "").removeprefix("www.")
    return f"https://api.{name}" if name == "github.com" or name.endswith(".ghe.com") else f"{server}/api/v3"


def is_rate_limit(status: int, headers: Mapping[str, str], message: str) -> bool:
    """GitHub uses 403 both for its limits and for a missing permission."""
    if status == HTTPStatus.FORBIDDEN:
        return "retry-after" in map(str.lower, headers) or "rate limit" in message.lower()
    return status == HTTPStatus.TOO_MANY_REQUESTS


def stated_wait(headers: Mapping[str, str]) -> float:
    """The seconds until the last of the times that an answer names, or 0."""
    headers = {name.lower(): value for name, value in headers.items()}
    waits = [retry_after_seconds(headers.get("retry-after", ""))]
    for prefix in RATE_LIMIT_PREFIXES:
        resets_at = headers.get(f"{prefix}-reset", "")
        if headers.get(f"{prefix}-remaining") == "0" and resets_at.isdecimal():
            waits.append(float(resets_at) - time.time())
    return max(waits)


def retry_after_seconds(header: str) -> float:
    """The header is a number of seconds, or a date. Anything else asks for no wait. The caller sets an upper limit."""
    seconds = 0.0
    try:
        seconds = float(header)
    except ValueError:
        with suppress(ValueError, OverflowError):
            date = parsedate_to_datetime(header)
            seconds = date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time()
    return seconds if seconds > 0 else 0
