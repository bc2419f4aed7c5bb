"""What can go wrong with a host, in words for the settings page."""

import textwrap
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus

from advice.markdown_text import printable
from notify.channels.failures import retry_after

LONGEST_QUOTE = 300
REDIRECTS = (301, 302, 303, 307, 308)
NOT_THIS_API = "The address does not answer as that kind of code host does. Check the address and the kind."
REDIRECTED = "The address redirects elsewhere, and the token is not sent there. Give the address that it leads to."


class HostError(Exception):
    """This request was refused. Others may succeed."""


class MissingError(HostError):
    """It is not there, or the account may not see it."""


class ForbiddenError(HostError):
    pass


class InvalidError(HostError):
    """The request itself is wrong."""


class UnavailableError(HostError):
    """No request will succeed for now. `wait` is in seconds, where the host has named a time."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


def error_of(status: int, headers: Mapping[str, str], message: str) -> HostError:
    """`message` is the host's own."""
    headers = {name.lower(): value for name, value in headers.items()}
    quote = textwrap.shorten(printable(message), LONGEST_QUOTE, placeholder="…").rstrip(".")  # by whole words
    answer = f"It answered {status}: {quote}." if quote else f"It answered {status}."
    is_limited = "rate limit" in message.lower() or "retry-after" in headers  # GitHub may say so with a 403
    if status == HTTPStatus.TOO_MANY_REQUESTS or (status == HTTPStatus.FORBIDDEN and is_limited):
        return UnavailableError("The code host's rate limit is used up.", _wait(headers))
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return UnavailableError(f"The code host has a fault. {answer}", _wait(headers))
    if status in REDIRECTS:
        return UnavailableError(REDIRECTED)
    if status == HTTPStatus.UNAUTHORIZED:
        return UnavailableError("The token is not accepted. It may be mistyped, expired or revoked.")
    if status == HTTPStatus.FORBIDDEN:
        return ForbiddenError(f"The token lacks a permission. {answer}")
    if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        return MissingError(f"The code host does not have it, or hides it from this token. {answer}")
    is_invalid = status in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
    return (InvalidError if is_invalid else HostError)(f"The code host refused it. {answer}")


@contextmanager
def missing_means(message: str) -> Iterator[None]:
    """For a request whose 404 shows that the settings are wrong."""
    try:
        yield
    except MissingError as error:
        raise UnavailableError(message) from error


def unreachable(error: Exception) -> UnavailableError:
    """By its first cause, such as "Connection refused". The errors around that only repeat the address."""
    cause: BaseException = error
    while earlier := cause.__cause__ or cause.__context__:
        cause = earlier
    return UnavailableError(f"The address cannot be reached: {getattr(cause, 'strerror', None) or cause}")


def lacking(account: str, use: str, permission: str) -> ForbiddenError:
    return ForbiddenError(f"The token of {account} lacks the permission to {use}. That takes {permission}.")


def no_such_repository(repository: str, account: str) -> str:
    return f"The repository {repository} does not exist there, or {account}, whose token this is, cannot see it."


def _wait(headers: Mapping[str, str]) -> float:
    """Until the later of the times that the answer names."""
    after = retry_after(headers.get("retry-after", "")).total_seconds()
    resets_at = headers.get("x-ratelimit-reset", "")
    is_used_up = headers.get("x-ratelimit-remaining") == "0" and resets_at.isdecimal()
    return max(after, float(resets_at) - time.time() if is_used_up else 0)
