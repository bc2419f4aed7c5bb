"""What can go wrong with a host, in words for the settings page."""

import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus

from advice.markdown_text import printable
from ingest.services import is_rate_limit, stated_wait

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
    quote = textwrap.shorten(printable(message), LONGEST_QUOTE, placeholder="…").rstrip(".")  # by whole words
    answer = f"It answered {status}: {quote}." if quote else f"It answered {status}."
    if is_rate_limit(status, headers, message):
        return UnavailableError("The code host's rate limit is used up.", stated_wait(headers))
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return UnavailableError(f"The code host has a fault. {answer}", stated_wait(headers))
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
