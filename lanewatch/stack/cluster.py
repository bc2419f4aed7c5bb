"""The private PostgreSQL cluster: no TCP port, only a Unix socket inside its own closed folder."""

import fcntl
import hashlib
import logging
import os
import pwd
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from lanewatch.errors import CommandError
from lanewatch.home import locked, try_lock
from lanewatch.stack.programs import programs

logger = logging.getLogger(__name__)

NAME = "lanewatch"  # of the database and of its owner
LONGEST_SOCKET_FOLDER = 88  # a socket's whole path may have 103 bytes on macOS and 107 on Linux
PATIENCE_SECONDS = 60
# Written once, into postgresql.conf, where an operator can change them. fsync stays on.
SETTINGS = """
listen_addresses = ''
unix_socket_directories = '.'
shared_buffers = 64MB
work_mem = 16MB
max_wal_size = 2GB
random_page_cost = 1.1
jit = off
max_logical_replication_workers = 0
log_checkpoints = off
log_min_error_statement = panic  # a failed statement may quote a whole report, secrets and all
"""


class Cluster:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.data = home / "postgres"
        self.log = home / "postgres.log"
        self._child: subprocess.Popen[bytes] | None = None

    def socket_folder(self) -> Path:
        """What clients give as the host: the data folder, or a short link to it."""
        name = os.fsencode(self.data)
        if len(name) <= LONGEST_SOCKET_FOLDER and b"," not in name:  # libpq splits hosts at commas
            return self.data
        links = Path(f"/tmp/lanewatch-{os.geteuid()}")
        links.mkdir(mode=0o700, exist_ok=True)
        if links.lstat().st_uid != os.geteuid():
            raise CommandError(f"{links} belongs to another user. Remove it, or choose a shorter LANEWATCH_HOME.")
        link = links / hashlib.sha256(name).hexdigest()[:16]
        with suppress(FileExistsError):
            link.symlink_to(self.data)
        return link

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep the server up for this block. Of all the processes that use it, the last to leave stops it."""
        with (self.home / "postgres-users.lock").open("a") as users:
            fcntl.flock(users, fcntl.LOCK_SH)
            try:
                self.ensure_running()
                yield
            finally:
                fcntl.flock(users, fcntl.LOCK_UN)
                if try_lock(users.fileno()):
                    self._stop()

    def ensure_running(self) -> None:
        """Create and start the server as needed, or adopt one that is up. Returns when it takes connections."""
        self.socket_folder()  # a cleaner of /tmp may have taken the link
        with locked(self.home / "postgres-start.lock"):
            if not self.data.exists():
                self._create()
            started = False
            # No deadline: recovery after a crash takes as long as it takes.
            while not (self._postmaster() and self._pid_file()[7:8] == ["ready"]):
                if self._is_idle():
                    if started:
                        cause = self.log.read_text(errors="replace").strip().splitlines()[-2:]
                        raise CommandError(f"PostgreSQL did not start: {' '.join(cause)} (see {self.log})")
                    if self._child:
                        logger.warning("PostgreSQL ended; starting it again")
                    self._start()
                    started = True
                time.sleep(0.02)

    def _create(self) -> None:
        draft = self.data.with_suffix(".new")  # an interrupted attempt must not pass for a cluster
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        if os.geteuid() == 0:
            account = _unprivileged_account()
            os.chown(draft, account.pw_uid, account.pw_gid)
        folder = programs()
        letters = "UTF-8" if sys.platform == "darwin" else "C.UTF-8"
        options = ["-U", NAME, "--auth=trust", "--encoding=UTF8", "--locale=C", f"--lc-ctype={letters}"]
        for command, script in (
            ([str(folder / "initdb"), *options], ""),
            ([str(folder / "postgres"), "--single", "postgres"], f"CREATE DATABASE {NAME}\n"),
        ):
            process = self._spawn(command, draft)
            try:
                process.communicate(script.encode())
            finally:
                process.wait()  # even on Ctrl-C: it takes a second
            if process.returncode:
                raise CommandError(f"Could not create the database: see {self.log}")
        with (draft / "postgresql.conf").open("a") as configuration:
            configuration.write(SETTINGS)
        draft.rename(self.data)

    def _start(self) -> None:
        # Nothing uses the folder, so these are stale; PostgreSQL would trust a process id that has been reused.
        for stale in (self.data / "postmaster.pid", *self.data.glob(".s.PGSQL.*")):
            stale.unlink(missing_ok=True)
        major = int((self.data / "PG_VERSION").read_text())
        self._child = self._spawn([str(programs(major) / "postgres")], self.data)
        assert self._child.stdin
        self._child.stdin.close()

    def _spawn(self, command: list[str], data: Path) -> subprocess.Popen[bytes]:
        """Run a server program. It and all its children inherit a locked descriptor of the data folder."""
        owner = data.stat()
        as_root = os.geteuid() == 0
        self.log.touch(mode=0o600)
        with _opened(data) as descriptor, self.log.open("ab") as log:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            # The descriptor also takes the unprivileged user past folders that it may not cross, such as /root.
            path = f"/proc/self/fd/{descriptor}" if as_root and sys.platform == "linux" else str(data)
            return subprocess.Popen(
                command,
                env={"PGDATA": path, "PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"},
                cwd="/",
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[descriptor],
                start_new_session=True,  # Ctrl-C must not stop it before its clients
                user=owner.st_uid if as_root else None,
                group=owner.st_gid if as_root else None,
                extra_groups=[] if as_root else None,
            )

    def _stop(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.data.exists() and not self._is_idle() and time.monotonic() < deadline:
            if postmaster := self._postmaster():
                with suppress(psutil.NoSuchProcess):
                    postmaster.send_signal(signal.SIGINT)  # PostgreSQL's "fast" shutdown
            time.sleep(0.05)
        if self._child:
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(1)

    def _is_idle(self) -> bool:
        """Whether every process of the server is gone, the orphans of a killed one included."""
        if self._child:
            self._child.poll()
        with _opened(self.data) as descriptor:
            return try_lock(descriptor)

    def _postmaster(self) -> psutil.Process | None:
        with suppress(IndexError, ValueError, psutil.NoSuchProcess):
            process = psutil.Process(int(self._pid_file()[0]))
            if not self._is_idle() and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None

    def _pid_file(self) -> list[str]:
        try:
            return [line.strip() for line in (self.data / "postmaster.pid").read_text().splitlines()]
        except FileNotFoundError:
            return []


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _unprivileged_account() -> pwd.struct_passwd:
    """PostgreSQL refuses to run as root."""
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")
