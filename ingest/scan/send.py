"""Posts a history to a Lanewatch project."""

import json
from dataclasses import asdict, dataclass, field
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from ingest.scan import ScanError
from ingest.scan.history import Event

TIMEOUT = 300


@dataclass
class Destination:
    url: str
    project: str
    token: str = field(repr=False)

    def __post_init__(self) -> None:
        needed = {"--url or LANEWATCH_URL": self.url, "--project or LANEWATCH_PROJECT": self.project}
        if missing := [name for name, value in (needed | {"LANEWATCH_TOKEN": self.token}).items() if not value]:
            raise ScanError(f"--send needs {', and '.join(missing)}")
        if not self.url.startswith(("http://", "https://")):
            raise ScanError("the server's address must start with http:// or https://")
        if not (self.token.isascii() and self.token.isprintable()):
            raise ScanError("LANEWATCH_TOKEN holds more than a token")

    def send(self, flag: str, lane: str, events: list[Event]) -> dict[str, Any]:
        address = f"{self.url.rstrip('/')}/api/v1/projects/{quote(self.project, safe='')}/scans/"
        body = json.dumps({"flag": flag, "lane": lane, "events": events}, default=asdict).encode()
        try:
            request = Request(address, body, {"Content-Type": "application/json"})
            request.add_unredirected_header("Authorization", f"Bearer {self.token}")
            with urlopen(request, timeout=TIMEOUT) as response:
                if response.url != address:
                    raise ScanError(f"nothing was sent: the server redirects to {response.url}")
                answer = json.load(response)
            return {key: answer[key] for key in ("lane", "added", "known")}
        except HTTPError as error:
            raise ScanError(f"{error.url} answered {error.code}: {_complaint(error)}") from None
        except (OSError, HTTPException) as error:
            raise ScanError(f"cannot reach {self.url}: {getattr(error, 'reason', error)}") from None
        except (ValueError, KeyError, TypeError):
            raise ScanError(f"{self.url} does not answer like a Lanewatch server") from None


def _complaint(error: HTTPError) -> str:
    try:
        return str(json.load(error)["error"])
    except (ValueError, KeyError, TypeError):
        return error.reason
