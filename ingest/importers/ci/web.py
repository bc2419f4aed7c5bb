"""Requests that outlast rate limits and passing faults, and downloads that keep the token to the API's own address."""

import io
import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from time import localtime, sleep, strftime, time
from typing import TYPE_CHECKING, TypeVar

import requests
from requests.structures import CaseInsensitiveDict

from ingest import services
from ingest.formats.limits import MIB

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

TIMEOUT_SECONDS = 60
PAGE_SIZE = 100  # the most that either service gives
PAUSES_AFTER_FAULTS = (1, 2, 4, 8, 16)  # seconds
UNSTATED_WAIT_SECONDS = 60  # the least that GitHub asks for where a rate limit names no time
LONGEST_WAIT_SECONDS = 2 * 3600  # the services count requests by the hour
MOST_WAITS_IN_A_ROW = 10
LONGEST_MESSAGE = 200
NO_ANSWER = 0  # in place of a status

Answer = TypeVar("Answer")


class RequestError(Exception):
    """Its text holds no address, since those of downloads are signed."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        self.status, self.headers = status, CaseInsensitiveDict(headers)
        message = " ".join(filter(str.isprintable, message.split()))[:LONGEST_MESSAGE]
        super().__init__(message if status == NO_ANSWER else f"{status} {message.removeprefix(f'{status} ')}".strip())

    @classmethod
    def of(cls, response: requests.Response) -> "RequestError":
        try:
            body = response.json()
            message = str(body.get("message") or body.get("error_description") or body["error"])
        except (ValueError, LookupError, AttributeError):
            message = response.reason
        return cls(response.status_code, message, response.headers)

    @property
    def is_gone(self) -> bool:
        return self.status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)

    @property
    def is_fault(self) -> bool:
        return self.status == NO_ANSWER or self.status >= HTTPStatus.INTERNAL_SERVER_ERROR

    @property
    def is_rate_limit(self) -> bool:
        return services.is_rate_limit(self.status, self.headers, str(self))

    @property
    def wait_seconds(self) -> float:
        """For a rate limit."""
        return math.ceil(min(services.stated_wait(self.headers), LONGEST_WAIT_SECONDS)) or UNSTATED_WAIT_SECONDS


class Web:
    def __init__(self, service: str, api_url: str, token: str, say: Callable[[str], None]) -> None:
        self.service, self.api_url, self.token, self.say = service, api_url, token, say
        self._session = requests.Session()
        self._session.auth = self._authorize

    def patiently(self, request: Callable[[], Answer]) -> Answer:
        pauses, waits = iter(PAUSES_AFTER_FAULTS), 0
        while True:
            try:
                with _as_request_errors():
                    return request()
            except RequestError as error:
                if error.is_rate_limit and waits < MOST_WAITS_IN_A_ROW:
                    # If the stated time was not enough, this machine's clock is ahead or the limit has tightened.
                    seconds = max(error.wait_seconds, waits * UNSTATED_WAIT_SECONDS)
                    waits += 1
                    until = strftime("%H:%M:%S", localtime(time() + seconds))
                    self.say(f"{self.service}'s rate limit is reached. Waiting {seconds:,.0f} s, until {until}.")
                elif error.is_fault and (seconds := next(pauses, 0)):
                    self.say(f"A request to {self.service} failed ({error}). Trying again in {seconds} s.")
                else:
                    raise
            sleep(seconds)

    def download(self, path: str, target: Path, most_bytes: int) -> bool:
        """`path` is under the API's address. False if the file is larger than allowed."""

        def once() -> bool:
            with self.get(self.api_url + path) as response, target.open("wb") as file:
                for piece in response.iter_content(MIB):
                    file.write(piece)
                    if file.tell() > most_bytes:
                        return False
            return True

        return self.patiently(once)

    def get(self, url: str, headers: Mapping[str, str] | None = None) -> requests.Response:
        """A single try. requests itself drops the token on a redirect to another host or port."""
        response = self._session.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS)
        if response.ok:
            return response
        with response:
            error = RequestError.of(response)
        if not self._is_the_api(response.url) and error.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            # The store never saw the token. Its signed address has run out, and another try gets a new one.
            raise RequestError(NO_ANSWER, f"the file store answered {error.status}")
        raise error

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._is_the_api(request.url or ""):
            request.headers["Authorization"] = f"Bearer {self.token}"
        return request

    def _is_the_api(self, url: str) -> bool:
        return not self._session.should_strip_auth(self.api_url, url)  # type: ignore[no-untyped-call]


@contextmanager
def _as_request_errors() -> Iterator[None]:
    try:
        yield
    except requests.exceptions.SSLError:
        advice = "its certificate is not trusted; name your own authority's in REQUESTS_CA_BUNDLE"
        raise RequestError(NO_ANSWER, advice) from None
    except requests.RequestException as error:
        cause = "it timed out" if isinstance(error, requests.Timeout) else "the connection failed"
        raise RequestError(NO_ANSWER, cause) from None


class NoRangesError(Exception):
    """The server sends only whole files."""


class RemoteFile(io.RawIOBase):
    """Downloads only the parts that are read. A zip lists its contents at its end, so that is often all it takes."""

    def __init__(self, web: Web, path: str) -> None:
        self._web, self._api_address = web, web.api_url + path
        self._signed_address: str | None = None  # where the API redirects to. Asking there spares the rate limit.
        self._position = self._size = 0
        # The size that GitHub states for an older artifact is that of its contents, so the store is asked.
        web.patiently(lambda: self._fetch(0, 0))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence])
        return self._position

    def readall(self) -> bytes:
        return self.read(max(0, self._size - self._position))

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        last = min(self._position + len(view), self._size) - 1
        if last < self._position:
            return 0
        data = self._web.patiently(lambda: self._fetch(self._position, last))[: len(view)]
        view[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _fetch(self, first: int, last: int) -> bytes:
        address, self._signed_address = self._signed_address or self._api_address, None  # a failure forgets it
        with self._web.get(address, {"Range": f"bytes={first}-{last}", "Accept-Encoding": "identity"}) as response:
            stated = re.fullmatch(rf"bytes {first}-[0-9]+/([0-9]+)", response.headers.get("Content-Range", ""))
            if not stated:
                raise NoRangesError
            data = response.content
        self._size, self._signed_address = int(stated[1]), response.url
        return data
