"""Sends the tested commit's CODEOWNERS file, with the list of its files, if the server wants them.

The server knows which branch is tracked and what it has already, so it is asked first.
"""

from __future__ import annotations

import gzip
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from lanewatch_client.checkout import USUAL_DEFAULT_BRANCHES
from lanewatch_client.ci import describe_job
from lanewatch_client.console import ClientError, say
from lanewatch_client.git import Repository
from lanewatch_client.outbox import Outbox, cache_of, save_json
from lanewatch_client.server import PATIENCE, Server

LARGEST_FILE = 3_000_000  # bytes. GitHub reads none that is larger.
LARGEST_LISTING = 64_000_000
# Each host's own places in its own order, and then the other's, for a repository that is mirrored.
GITHUBS_ORDER = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
GITLABS_ORDER = ("CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS", ".github/CODEOWNERS")
MERGE_QUEUES = ("gh-readonly-queue/", "merge-requests/", "refs/merge-requests/")  # what they test may never be merged


class Found(NamedTuple):
    path: str  # empty if the commit has no such file
    content: bytes
    host: str
    listing: bytes
    root: Path

    @property
    def digest(self) -> str:
        """Without the root, which may be another in each job."""
        parts = (self.path.encode(), self.host.encode(), self.content, self.listing)
        return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


def has_codeowners(source: Path | None) -> bool:
    return _holds_one(_top_of(source))


def _holds_one(folder: Path) -> bool:
    return any((folder / path).is_file() for path in GITHUBS_ORDER)


def _top_of(source: Path | None) -> Path:
    """A build's sources may lie in a folder such as cpp/. Without git, the working folder is the top if it is above."""
    here = Path.cwd()
    folder = source.resolve() if source and source.is_dir() else here
    upwards = (folder, *folder.parents)
    checkout = next((one for one in upwards if (one / ".git").exists()), None)
    return checkout or (here if here in upwards and not _holds_one(folder) else folder)


def send_codeowners(outbox: Outbox, query: Mapping[str, str], source: Path | None) -> None:
    """Call it after a job's uploads. Nothing that goes wrong here fails the job."""
    if (
        not outbox.run_id
        or outbox.server.is_away
        or query.get("pr")
        or query.get("branch", "").startswith(MERGE_QUEUES)
    ):
        return
    settled, run = cache_of(outbox.server) / "codeowners.json", [outbox.run_id, query.get("commit")]
    try:
        if settled.is_file() and settled.read_text(errors="replace") == json.dumps(run):
            return  # a job may run the client once for each of hundreds of binaries
        found = _find(query, source)
        if found and _is_wanted(outbox.server, outbox.run_id, found):
            _send(outbox.server, outbox.run_id, found)
        if found:
            save_json(settled, run)
    except (ClientError, OSError) as error:
        say(f"CODEOWNERS was not sent: {error}")


def _find(query: Mapping[str, str], source: Path | None) -> Found | None:
    """None where it is not known what the tested commit holds."""
    repositories = [repository for repository in _repositories(source) if repository.head]
    for repository in repositories:
        if commit := repository.commit(query.get("commit", "")):
            return _in_commit(repository, commit)
    if not repositories:
        return _in_folder(_top_of(source), _host(""), b"")
    # A person named a commit that the clone lacks, or none. In CI the clone would be some other project's.
    repository = repositories[0]
    if describe_job() or repository.branch() not in (query.get("branch"), *USUAL_DEFAULT_BRANCHES):
        return None
    found = _in_commit(repository, repository.head)
    return found if found and found.path else None


def _repositories(source: Path | None) -> Iterator[Repository]:
    yield from (Repository(folder) for folder in (source, Path.cwd()) if folder)
    if (job := describe_job()) and job.trigger.workspace:
        yield Repository(Path(job.trigger.workspace), trusted=True)


def _in_commit(repository: Repository, commit: str) -> Found | None:
    if not (listing := repository.listing(commit)):
        return None
    host, top, files = _host(repository.origin()), repository.top(), set(listing.split(b"\0"))
    path = next((path for path in _places(host) if path.encode() in files), "")
    if path and (size := repository.size_of(commit, path)) is not None:
        _check_size(path, size)
        content = repository.content(commit, path)
        return Found(path, content, host, listing, top) if len(content) == size else None
    # A partial clone may lack its content, and a job may generate the file.
    if commit == repository.head and (found := _in_folder(top, host, listing)):
        return found
    return None if path else Found("", b"", host, b"", top)


def _in_folder(top: Path, host: str, listing: bytes) -> Found | None:
    for path in _places(host):
        file = top / path
        if file.is_file() and not file.is_symlink():  # a link could lead to any file of the machine
            _check_size(path, file.stat().st_size)
            return Found(path, file.read_bytes(), host, listing, top.resolve())
    return None


def _host(origin: str) -> str:
    """Whose rules apply, as far as can be told here."""
    address = origin.lower().rpartition("/")[0]  # without the repository's own name
    if "github" in address:
        return "github"
    return "gitlab" if "gitlab" in address or os.environ.get("GITLAB_CI") else ""


def _places(host: str) -> tuple[str, ...]:
    return GITLABS_ORDER if host == "gitlab" else GITHUBS_ORDER


def _check_size(path: str, size: int) -> None:
    if size > LARGEST_FILE:
        raise ClientError(f"{path} is over the limit of {LARGEST_FILE // 10**6} MB.")


def _is_wanted(server: Server, run_id: int, found: Found) -> bool:
    offer = json.dumps({"run_id": run_id, "digest": found.digest}).encode()
    return bool(
        server.post("codeowners/offer/", {}, offer, {"Content-Type": "application/json"}, PATIENCE).get("wanted")
    )


def _send(server: Server, run_id: int, found: Found) -> None:
    boundary = os.urandom(16).hex()
    header = f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="part"\r\n\r\n'.encode()
    parts = [found.content, found.listing if len(found.listing) <= LARGEST_LISTING else b""]
    body = b"".join(header + gzip.compress(part, 6) + b"\r\n" for part in parts) + f"--{boundary}--\r\n".encode()
    query = {"run_id": run_id, "digest": found.digest, "path": found.path, "host": found.host, "root": str(found.root)}
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    receipt = server.post("codeowners/", query, body, headers, PATIENCE)
    if found.path and receipt.get("stored"):
        skipped = ", ".join(map(str, receipt.get("skipped_lines", [])[:10]))
        say(f"Sent {found.path}." + (f" These lines are not valid, and were skipped: {skipped}." if skipped else ""))
