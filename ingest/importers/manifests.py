"""`--manifest`: a table that gives each run's lane, commit, branch and date."""

import csv
import io
import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ingest.formats.streams import decoded
from ingest.importers.found import SourceError

COLUMNS = ("path", "lane", "commit", "branch", "date", "pr", "run")
DELIMITERS = ",;\t|"
LIKE_A_TYPO = 0.75
OTHER_WORDS = {
    "commit": re.compile(r"commit|sha|hash|revision"),
    "branch": re.compile(r"branch|^ref"),
    "date": re.compile(r"date|time|start|created"),
    "pr": re.compile(r"^pr\b|^pr_|pull|merge"),
}


class Row(NamedTuple):
    line: int
    path: tuple[str, ...]  # under the imported folder
    said: dict[str, str]  # its other cells, but for the empty ones


def read_manifest(file: Path) -> list[Row]:
    text = "".join(decoded(iter([file.read_bytes()])))
    for delimiter in DELIMITERS:
        try:
            if rows := list(_rows(text, delimiter, file.name)):
                return rows
        except csv.Error as error:
            raise SourceError(f"{file.name} is no table: {error}.") from error
    raise SourceError(f"{file.name} needs a header such as {','.join(COLUMNS[:5])}, and then a row for each run.")


def _rows(text: str, delimiter: str, name: str) -> Iterator[Row]:
    """Those under the header, which is the first line with a cell `path`."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    header: list[str] = []
    for written in reader:
        cells = [cell.strip() for cell in written]
        titles = [cell.lower() for cell in cells]
        if not header and "path" in titles:
            header = _checked(titles, name)
        elif header and any(cells) and titles != header:
            said = {column: cell for column, cell in zip(header, cells, strict=False) if column and cell}
            if any(cells[len(header) :]) or "path" not in said:
                raise SourceError(
                    f"{name}, line {reader.line_num}: the row has no path, or more cells than the header."
                )
            if not all(cell.isprintable() for cell in said.values()):
                raise SourceError(f"{name}, line {reader.line_num}: a cell holds a control character.")
            if "date" in said:
                said["date"] = said["date"].replace("/", "-")
            if "pr" in said:  # pandas writes 12.0 in a column that has empty cells
                said["pr"] = said["pr"].removesuffix(".0")
            yield Row(reader.line_num, PurePosixPath(said.pop("path").replace("\\", "/")).parts, said)


def _checked(titles: list[str], name: str) -> list[str]:
    """A column for people's notes does no harm. But a mistyped `branch` or `pr` would silently give wrong advice."""
    for title in titles:
        if title in COLUMNS and titles.count(title) > 1:
            raise SourceError(f"{name} has two columns `{title}`.")
        close = get_close_matches(title, COLUMNS, 1, LIKE_A_TYPO)
        meant = next(iter(close), None) or next(
            (one for one, words in OTHER_WORDS.items() if words.search(title)), None
        )
        if title not in COLUMNS and meant and meant not in titles:
            raise SourceError(f"{name} has a column `{title}`. Call it `{meant}` if it is that, or else remove it.")
    return [title if title in COLUMNS else "" for title in titles]
