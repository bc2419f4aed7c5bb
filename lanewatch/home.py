"""LANEWATCH_HOME: the folder that holds the private database, the secret key and unsent mail."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_data_path

from lanewatch.errors import CommandError

DEFAULT_PORT = 8000


def home() -> Path:
    path = Path(os.environ.get("LANEWATCH_HOME") or user_data_path("lanewatch")).expanduser().resolve()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise CommandError(f"Cannot use {path} as LANEWATCH_HOME: {error.strerror}.") from error
    return path


def folder(name: str) -> Path:
    """A folder in the home that stays private even when the home itself is not."""
    path = home() / name
    path.mkdir(mode=0o700, exist_ok=True)
    return path


@contextmanager
def locked(path: Path) -> Iterator[None]:
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def try_lock(descriptor: int) -> bool:
    """Take an exclusive lock without waiting. The kernel drops it with its holders, even after `kill -9`."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def secret_key() -> str:
    if key := os.environ.get("LANEWATCH_SECRET_KEY"):
        return key
    path = home() / "secret-key"
    path.touch(mode=0o600)
    with locked(path):
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()


def site_url() -> str:
    """The address that links in emails and on the terminal begin with."""
    if url := os.environ.get("LANEWATCH_URL"):
        return url.rstrip("/")
    path = home() / "url"
    return path.read_text() if path.exists() else f"http://127.0.0.1:{DEFAULT_PORT}"


def remember_site_url(url: str) -> None:
    (home() / "url").write_text(url.rstrip("/"))
