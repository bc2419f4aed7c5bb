"""Why a message was not sent. The sentences are ours: a library's error quotes the address, and an answer may too."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from http import HTTPStatus
from typing import Any

from ingest.services import retry_after_seconds
from notify.outgoing.guard import GuardError, guarded

LONGEST_ANSWER = 2**20
LONGEST_RETRY_AFTER = timedelta(days=1)
# These are about the message. Any other refusal is about the receiver, which may be mended.
REFUSES_THE_MESSAGE = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY)
REFUSES_THE_ADDRESS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND, HTTPStatus.GONE)


class BadAddressError(ValueError):
    """Its text is fit to show to a person, and quotes nothing of the address."""


class NotSentError(Exception):
    """Its text is fit to show to a person. It is final if the same message would be refused again."""

    def __init__(self, reason: str, *, is_final: bool = False, retry_after: timedelta = timedelta()) -> None:
        super().__init__(reason)
        self.is_final, self.retry_after = is_final, retry_after


@contextmanager
def calling_receiver() -> Iterator[None]:
    """Guards the block's requests, and turns whatever goes wrong with them into NotSentError.

    Any answer but a success ends the block at once. So Apprise neither hides it, nor sleeps through a rate limit.
    """
    try:
        with guarded(longest_answer=LONGEST_ANSWER, on_answer=_require_success) as watch:
            yield
    except GuardError as error:
        raise NotSentError(str(error)) from None
    except Exception:
        if watch.connection_error:
            raise NotSentError(_why_unreachable(watch.connection_error)) from None
        raise


def retry_after(header: str) -> timedelta:
    return timedelta(seconds=min(retry_after_seconds(header), LONGEST_RETRY_AFTER.total_seconds()))


def _require_success(response: Any) -> None:
    status = response.status_code
    if status < HTTPStatus.MULTIPLE_CHOICES:
        return
    response.close()
    reason = f"The receiver answered with status {status}."
    if status < HTTPStatus.BAD_REQUEST:
        reason += " Redirects are not followed: enter the address that it leads to."
    elif status in REFUSES_THE_ADDRESS:
        reason += " The address may be wrong or withdrawn."
    elif status == HTTPStatus.TOO_MANY_REQUESTS:
        reason += " It asks for fewer messages."
    wait = retry_after(response.headers.get("Retry-After", ""))
    raise NotSentError(reason, is_final=status in REFUSES_THE_MESSAGE, retry_after=wait)


def _why_unreachable(error: Exception) -> str:
    from requests import exceptions

    if isinstance(error, exceptions.ProxyError):
        return "The server's proxy cannot be reached, or refused the request."
    if isinstance(error, exceptions.SSLError):
        return "No encrypted connection could be made. The receiver's certificate may be untrusted or expired."
    if isinstance(error, exceptions.Timeout):
        return "The receiver did not answer in time."
    return "The receiver cannot be reached: its name is not known, it is down, or it hung up."
