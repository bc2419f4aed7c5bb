"""The few things that the ORM cannot do, or not quickly enough."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from enum import IntEnum
from functools import partial
from typing import Any

import orjson
import psycopg2
from django.db import DEFAULT_DB_ALIAS, Error, InterfaceError, OperationalError, connection, connections, transaction
from django.db.models import JSONField, Model, QuerySet

from results.arrays import sql_array

# Classes of PostgreSQL's error codes: connection, rollback, resources, shutdown, and the system's input and output.
# Last, the code for a database that is read-only, as during a failover.
PASSING_TROUBLE = ("08", "40", "53", "57", "58", "25006")


class Lock(IntEnum):
    """Each is held by a transaction and never by a session, since a pooler hands sessions round."""

    WRITE = 1  # of a project
    REFRESH = 2  # of a project
    REFRESH_LANE = 4
    MIGRATION = 5
    CODE_HOST = 7  # of a project


def rows(query: str, *parameters: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(query, parameters)
        return list(cursor.fetchall()) if cursor.description else []


def is_passing_trouble(error: Exception) -> bool:
    """Whether the database was away, full or in a conflict, so that the same work may well succeed later."""
    if not isinstance(error, Error):
        return False
    if code := getattr(error.__cause__, "pgcode", None):
        return bool(code.startswith(PASSING_TROUBLE))
    # A lost connection has no code. If it is lost in the middle of an answer, its error has no subclass either.
    return isinstance(error, (OperationalError, InterfaceError)) or type(error.__cause__) is psycopg2.DatabaseError


def copy_into(model: type[Model], columns: Sequence[str], values: Iterable[Sequence[object]]) -> None:
    """Bulk insert. A column that is not named gets its model default. None and "" give NULL in a nullable column."""
    defaults = _defaults(model, besides=columns)
    constants = [_as_text(model, column, value) for column, value in defaults.items()]
    text = io.StringIO()
    csv.writer(text).writerows(((*row, *constants) for row in values) if constants else values)
    text.seek(0)
    every = [*columns, *defaults]
    required = [field.attname for field in model._meta.concrete_fields if field.attname in every and not field.null]
    statement = (
        f"COPY {model._meta.db_table} ({_quoted(every)}) FROM STDIN (FORMAT csv, FORCE_NOT_NULL ({_quoted(required)}))"
    )
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.copy_expert(statement, text)


def synchronise(stored: QuerySet[Any], key: Sequence[str], wanted: Sequence[Mapping[str, Any]]) -> None:
    """Makes the stored rows equal the wanted ones, which all name the same columns.

    A stored row with a wanted row's `key` keeps its id, and the columns that are not named. In a new row, those
    columns get their model default.
    """

    def key_of(row: Mapping[str, Any]) -> tuple[Any, ...]:
        return tuple(row[column] for column in key)

    columns = list(wanted[0] if wanted else key)
    unwanted = {key_of(row): row for row in stored.values("id", *columns)}
    changed = []
    for row in {key_of(row): row for row in wanted}.values():
        old = unwanted.pop(key_of(row), {})
        new = {"id": old.get("id"), **row}
        if new != old:
            changed.append(new)
    if unwanted:
        stored.model.objects.filter(id__in=[row["id"] for row in unwanted.values()]).delete()
    if changed:
        _insert_or_update(stored.model, columns, changed)


def _insert_or_update(model: type[Model], columns: Sequence[str], changed: Sequence[Mapping[str, Any]]) -> None:
    """In one statement. A row whose id is None is new."""
    table, defaults = model._meta.db_table, _defaults(model, besides=columns)
    every = _quoted([*columns, *defaults])
    updates = ", ".join(f'"{column}" = excluded."{column}"' for column in columns)
    as_json = orjson.dumps([{**defaults, **row} for row in changed], default=str, option=orjson.OPT_SERIALIZE_NUMPY)
    rows(
        f"INSERT INTO {table} (id, {every})"
        f" SELECT coalesce(id, nextval(pg_get_serial_sequence('{table}', 'id'))), {every}"
        f" FROM json_populate_recordset(NULL::{table}, %s)"
        f" ON CONFLICT (id) DO UPDATE SET {updates}",
        as_json.decode(),
    )


def _defaults(model: type[Model], besides: Sequence[str]) -> dict[str, Any]:
    """Django keeps defaults in Python, so the database knows none of them."""
    return {
        field.attname: field.get_default()
        for field in model._meta.concrete_fields
        if not field.primary_key and field.attname not in besides
    }


def _as_text(model: type[Model], column: str, value: Any) -> Any:
    """As COPY reads it."""
    if isinstance(model._meta.get_field(column), JSONField):
        return orjson.dumps(value).decode()
    return sql_array(value) if isinstance(value, list) else value


def _quoted(columns: Iterable[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)


def reserve_ids(model: type[Model], count: int) -> list[int]:
    query = "SELECT nextval(s) FROM CAST(pg_get_serial_sequence(%s, 'id') AS regclass) s, generate_series(1, %s)"
    return [row[0] for row in rows(query, model._meta.db_table, count)]


@contextmanager
def project_lock(project_id: int) -> Iterator[None]:
    """A transaction that has the project to itself. One lock, taken first, leaves no order in which to deadlock."""
    with transaction.atomic():
        rows("SELECT pg_advisory_xact_lock(%s, %s)", int(Lock.WRITE), project_id)
        yield


def try_lock(lock: Lock, key: int, holder: Any = connection) -> bool:
    """Takes the lock for the rest of the transaction, unless another has it."""
    with holder.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_xact_lock(%s, %s)", [int(lock), key])
        return bool(cursor.fetchone()[0])


@contextmanager
def lasting_locks() -> Iterator[Callable[[Lock, int], bool]]:
    """Gives a `try_lock` whose locks last for the block, which may commit many times. A killed process frees them.

    A transaction on a second connection holds them, unless the caller is in a transaction already.
    """
    if connection.in_atomic_block:
        yield try_lock
        return
    with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as holder:
        holder.set_autocommit(False)
        holder.cursor().execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        try:
            yield partial(try_lock, holder=holder)
        finally:
            with suppress(Error):  # a lost connection holds nothing
                holder.rollback()  # closing alone frees the locks a moment later, and costs a pooler its connection
