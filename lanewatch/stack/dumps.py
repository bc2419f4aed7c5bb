"""Backups, made and read by PostgreSQL's own programs."""

import os
import shutil
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any

from django.contrib.auth.models import User
from django.db import DEFAULT_DB_ALIAS, connection, connections
from psycopg2.extensions import make_dsn

from advice.events.quiet import hush
from lanewatch.errors import CommandError
from lanewatch.runtime import migrate
from lanewatch.stack.programs import OLDEST_MAJOR, programs_from
from notify.codehost.connection import allow_for_restore
from notify.rules.editing import drop_what_waited
from results.models import Lane, Project
from results.sql import rows

ARCHIVE_MAGIC = b"PGDMP"  # the next two bytes are the version of the archive's format
OLDEST_READER = {(1, 15): 16, (1, 16): 17}  # the first PostgreSQL to read each of the newer formats
# pg_restore 17 opens its script with this line. Older servers refuse it, and know all the rest.
NEWER_SETTING = b"SET transaction_timeout = 0;\n"
PREAMBLE_BYTES = 4096
SESSION_SAMPLES = 10


def back_up(file: Path) -> None:
    _refuse_shared_sessions()
    if not _holds_data():
        raise CommandError("There is nothing to back up: check LANEWATCH_HOME or DATABASE_URL.")
    if file.exists():
        raise CommandError(f"{file} exists. Choose another name: a backup never replaces a file.")
    # A half-written backup must not pass for a whole one.
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        draft = Path(folder, file.name)
        draft.touch(mode=0o600)
        _dump(draft)
        draft.rename(file)


def restore(file: Path) -> None:
    _refuse_shared_sessions()
    if _holds_data():
        raise CommandError(
            "This database already holds projects or users, and a restore never replaces them. "
            "Point LANEWATCH_HOME at a new folder, or DATABASE_URL at an empty database."
        )
    tools = programs_from(_oldest_reader(file), "pg_restore")
    # The backup may be of an older version, which knows only some of today's tables.
    tables = [*connection.introspection.django_table_names(), "django_migrations"]
    with connection.cursor() as cursor:
        cursor.execute(f"DROP TABLE IF EXISTS {', '.join(map(connection.ops.quote_name, tables))} CASCADE")
    try:
        _load(file, tools)
    finally:
        migrate()
    _say_nothing_twice()
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")  # a dump carries no statistics for the planner


def _say_nothing_twice() -> None:
    """The server that was backed up has probably gone on to send and post what was waiting."""
    hush(Lane.objects.all())
    drop_what_waited()
    allow_for_restore()


def _refuse_shared_sessions() -> None:
    """PostgreSQL's programs empty their session's search_path, which would break whoever a pooler gave it to next."""
    with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as other:
        ours, theirs = _sessions_behind(connection), _sessions_behind(other)
    if len(ours) > 1 or len(theirs) > 1 or ours == theirs:
        raise CommandError(
            "DATABASE_URL names a pooler in transaction mode, such as PgBouncer. "
            "For this command, set it to PostgreSQL's own address."
        )


def _sessions_behind(client: Any) -> set[int]:
    sessions = set()
    with client.cursor() as cursor:
        for _ in range(SESSION_SAMPLES):
            cursor.execute("SELECT pg_backend_pid()")
            sessions.add(cursor.fetchone()[0])
    return sessions


def _holds_data() -> bool:
    """The database may be of any version, or have no tables yet."""
    tables = {Project._meta.db_table, User._meta.db_table} & set(connection.introspection.table_names())
    return any(rows(f"SELECT 1 FROM {table} LIMIT 1") for table in tables)


def _oldest_reader(file: Path) -> int:
    try:
        with file.open("rb") as archive:
            magic, version = archive.read(len(ARCHIVE_MAGIC)), tuple(archive.read(2))
    except OSError as error:
        raise CommandError(f"Cannot read {file}: {error.strerror}.") from error
    if magic != ARCHIVE_MAGIC:
        raise CommandError(f"{file} is not a file that `lanewatch backup` wrote.")
    return max((major for known, major in OLDEST_READER.items() if version >= known), default=OLDEST_MAJOR)


def _dump(file: Path) -> None:
    tools = programs_from(connection.get_database_version()[0], "pg_dump")
    database, env = _database_for_programs()
    command = [str(tools / "pg_dump"), database, "--format=custom", "--compress=1", f"--file={file}"]
    with tempfile.TemporaryFile() as complaints:
        _check(subprocess.call(command, env=env, stderr=complaints), complaints)


def _load(file: Path, tools: Path) -> None:
    """Turns the archive into SQL and runs that, since the server may be older than the one that it came from.

    The script is one transaction, whose COMMIT a damaged archive never reaches.
    """
    database, env = _database_for_programs()
    read = [str(tools / "pg_restore"), "--file=-", "--single-transaction", "--clean", "--if-exists"]
    read += ["--no-owner", "--no-privileges", str(file.absolute())]
    run = [str(tools / "psql"), database, "--no-psqlrc", "--set=ON_ERROR_STOP=1", f"--output={os.devnull}", "--quiet"]
    with tempfile.TemporaryFile() as complaints:
        with (
            suppress(BrokenPipeError),  # psql has stopped, and says why
            subprocess.Popen(read, stdout=subprocess.PIPE, stderr=complaints) as reader,
            subprocess.Popen(run, stdin=subprocess.PIPE, stderr=complaints, env=env) as runner,
        ):
            assert reader.stdout and runner.stdin
            runner.stdin.write(reader.stdout.read(PREAMBLE_BYTES).replace(NEWER_SETTING, b""))
            shutil.copyfileobj(reader.stdout, runner.stdin)
        _check(reader.returncode or runner.returncode, complaints)


def _database_for_programs() -> tuple[str, dict[str, str]]:
    """An argument and an environment. The password is in the latter, which other users cannot see."""
    parameters = connection.get_connection_params()
    del parameters["cursor_factory"]
    password = parameters.pop("password", None)
    return f"--dbname={make_dsn(**parameters)}", {**os.environ, **({"PGPASSWORD": password} if password else {})}


def _check(exit_code: int, complaints: IO[bytes]) -> None:
    if exit_code:
        complaints.seek(0)
        said = " ".join(complaints.read().decode(errors="replace").split())
        raise CommandError(said or "PostgreSQL's program was killed.")
