import bz2
import gzip
import lzma
from datetime import UTC, datetime, timedelta

import pytest

from ingest.importers import archives, reading
from ingest.importers.found import SourceError
from tests.api import FIRST_DAY
from tests.ingest.importers.histories import console, found_in, night, tarred, write, zipped
from tests.reports import ctest_inventory, gtest_xml

MARCH_FIRST = datetime(2024, 3, 1, tzinfo=UTC)


@pytest.fixture
def find(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()

    def find(files, path="", **options):
        return found_in(write(tmp_path / "old", files) / path, scratch, **options)

    return find


def test_each_child_is_a_run_however_it_is_packed(find):
    runs, passed_over = find(
        {
            "9.xml.gz": gzip.compress(night(0)),
            "10/reports/inner.zip": zipped({"Testing\\Test.xml": night(1), "notes.txt": "hello"}),
            "10/inventory.json": ctest_inventory({"gemm": 5}),
            "11.tgz": tarred({"./a/Test.xml": night(2), "a/again.tar.gz": tarred({"ctest.log": console()})}),
            "12/Test.xml": night(3).decode().encode("utf-16"),
            "13/package.json": '{"name": "x"}',
            "core": bytes(5000),
            "14.tar.zst": bytes(5000),
        }
    )
    assert [(run.found.origin, len(run.files), (date - FIRST_DAY).days) for run, date in runs] == [
        ("9.xml.gz", 1, 0),
        ("10", 2, 1),
        ("11.tgz", 2, 2),
        ("12", 1, 3),
    ]
    assert passed_over == {
        **dict.fromkeys(["10/reports/inner.zip/notes.txt", "13/package.json", "core"], archives.NOT_A_REPORT),
        "13": reading.NO_RESULTS,
        "14.tar.zst": reading.UNKNOWN_PACKING,
    }


@pytest.mark.parametrize(("ending", "compress"), [("bz2", bz2.compress), ("xz", lzma.compress)])
def test_a_compressed_report_is_read_like_a_plain_one(find, monkeypatch, ending, compress):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED_BYTES", 100_000)
    files = {"1.xml": night(0), "2.xml": night(1), "3.log": b" " * 20_000_000}
    packed = {f"{name}.{ending}": compress(content) for name, content in files.items()}
    packed[f"2.xml.{ending}"] = packed[f"2.xml.{ending}"][:-20]
    [(run, date)], passed_over = find(packed, pattern="{run}")
    assert (run.found.origin, date) == (f"1.xml.{ending}", FIRST_DAY)
    assert passed_over == {f"2.xml.{ending}": archives.DAMAGED, f"3.log.{ending}": archives.OVER_THE_LIMITS}


@pytest.mark.parametrize("pattern", [None, "{run}"])
def test_an_archive_of_a_folder_is_that_folder(find, pattern):
    backup = tarred({f"nightly/{day}/Test.xml": night(day) for day in range(3)})
    runs, _ = find({"backup.tar.gz": backup}, "backup.tar.gz", pattern=pattern)
    assert [run.found.origin for run, _ in runs] == ["0", "1", "2"]


def test_a_bad_report_costs_only_itself_and_leaves_its_run_partial(find):
    runs, passed_over = find({"1/a.xml": night(0), "1/b.xml": night(0)[:-30], "2.zip": zipped({"a": night(1)})[:50]})
    [(run, _)] = runs
    assert ([file.name for file in run.files], run.lacks_a_report) == (["1/a.xml"], True)
    assert passed_over == {"1/b.xml": "cannot be read: truncated XML: the file is cut short", "2.zip": archives.DAMAGED}


@pytest.mark.parametrize(
    ("name", "content", "is_partial"),
    [("b.xml", b"", True), ("b.xml.gz", gzip.compress(night(0))[:40], True), ("stderr.txt", b"", False)],
)
def test_a_report_that_shows_nothing_is_known_by_its_name(find, name, content, is_partial):
    [(run, _)], _ = find({"1/a.xml": night(0), f"1/{name}": content})
    assert run.lacks_a_report == is_partial


def test_nothing_is_written_or_read_outside(find, tmp_path):
    outside = write(tmp_path / "outside", {"Test.xml": night(9)})
    members = {"../../escaped.xml": night(1), "door/through.xml": night(0), f"{outside}/absolute.xml": night(0)}
    write(tmp_path / "old", {"1.tgz": tarred(members, links={"door": outside})})
    (tmp_path / "old/latest").symlink_to(outside)
    runs, passed_over = find({})
    assert [len(run.files) for run, _ in runs] == [2]
    assert set(passed_over) == {"latest", "1.tgz/door", "1.tgz/../../escaped.xml"}
    assert [path.name for path in tmp_path.rglob("*.xml")] == ["Test.xml"]


def test_archives_within_an_archive_share_its_limits(find, monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED_BYTES", 0)
    filler = zipped({"zeros": bytes(1 << 20)})
    nested = night(1)
    for _ in range(archives.MOST_LEVELS + 1):
        nested = zipped({"in.zip": nested})
    bomb = tarred({"0.xml": night(0)} | {f"{number}.zip": filler for number in range(1, 50)})
    runs, passed_over = find({"bomb.tgz": bomb, "deep.zip": nested})
    assert [(run.found.origin, run.lacks_a_report) for run, _ in runs] == [("bomb.tgz", True)]
    assert passed_over["bomb.tgz/49.zip"] == archives.OVER_THE_LIMITS
    assert "nested deeper" in passed_over["deep.zip" + "/in.zip" * archives.MOST_LEVELS]


def test_a_child_of_several_runs_is_passed_over(find):
    runs, passed_over = find({f"2026/{day}.xml": night(day) for day in range(3)})
    assert (runs, list(passed_over.values())) == ([], [reading.SEVERAL_RUNS])


@pytest.mark.parametrize(
    ("name", "content", "date"),
    [
        ("nightly-2024-03-01.log", console(), MARCH_FIRST),
        ("7/Testing/20240301-0230/ctest.log", console(), MARCH_FIRST.replace(hour=2, minute=30)),
        ("2024-03-01T02:00:00+02:00.log", console(), MARCH_FIRST),
        ("copied-2025-01-01.xml", gtest_xml({"A.B": "passed"}, "2024-03-01T00:00:00"), MARCH_FIRST),
        ("job.txt", b"".join(b"2024-03-01T00:00:00.0000000Z " + x for x in console().splitlines(True)), MARCH_FIRST),
        ("12024030199-a20240301f.log", console(), None),
        ("printed-by-a-test.log", console() + b"2020-01-01T00:00:00Z connected\n", None),
        ("commented.xml", night(0).replace(b"<Site", b"<!-- by <ci> -->\n<Site"), FIRST_DAY),
        ("1.xml", gtest_xml({"A.B": "passed"}, "1970-01-01T00:00:00"), None),
    ],
)
def test_dates_come_from_reports_or_names(find, name, content, date):
    [(_, found)], _ = find({name: content})
    assert found == date


def test_a_report_left_over_from_an_earlier_run_does_not_date_this_one(find):
    [(_, date)], _ = find({"1/old.xml": night(0, {"fft": "passed"}), "1/new.xml": night(5)})
    assert date == FIRST_DAY + timedelta(days=5)


@pytest.mark.parametrize(
    ("pattern", "names", "expected"),
    [
        ("{lane}-{date}_{commit}", ["cuda-12-2024-03-01_1234abc.log"], [("cuda-12", "1234abc", "", MARCH_FIRST, 1)]),
        ("{branch}/{date}/{date}/{date}", ["dev/2024/03/01/a.log"], [("cpu", "", "dev", MARCH_FIRST, 1)]),
        ("{run}-*", ["1-a.log", "1-b.log", "2-a.log"], [("cpu", "", "", None, 2), ("cpu", "", "", None, 1)]),
        ("{lane}/*", ["arm/1.log", "arm/2.log"], [("arm", "", "", None, 1)] * 2),
    ],
)
def test_patterns(find, pattern, names, expected):
    runs, passed_over = find(dict.fromkeys(names, console()) | {"README": ""}, pattern=pattern)
    told = [(run.found.lane, run.found.commit, run.found.branch, date, len(run.files)) for run, date in runs]
    assert (told, passed_over) == (expected, {"README": "does not match the pattern"})


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8"), (";", "utf-8-sig"), ("\t", "utf-16")])
def test_a_manifest(find, tmp_path, delimiter, encoding):
    rows = "Nightlies\r\nPath,Lane,commit,date,pr,Remarks\r\n./a\\1.log,arm,abc,2024/03/01,,slow\r\n"
    rows += "\r\nb.log,,def,,7.0\r\n../runs.csv\r\n"
    (manifest := tmp_path / "runs.csv").write_bytes(rows.replace(",", delimiter).encode(encoding))
    runs, passed_over = find(dict.fromkeys(["a/1.log", "b.log", "c.log"], console()), manifest=manifest)
    told = [(run.found.lane, run.found.commit, run.found.pr, date) for run, date in runs]
    assert told == [("arm", "abc", "", MARCH_FIRST), ("cpu", "def", "7", None)]
    assert set(passed_over) == {"c.log", "../runs.csv"}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("path,date\na,01/03/2024", "line 2 has the date"), ("path,brnach\na,x", "brnach"), ("a,b", "needs a header")],
)
def test_an_unclear_manifest_stops_the_import(find, tmp_path, rows, cause):
    with pytest.raises(SourceError, match=cause):
        find({"a": console()}, manifest=write(tmp_path, {"runs.csv": rows}) / "runs.csv")


def test_a_dry_run_needs_no_server(command, tmp_path, monkeypatch):
    monkeypatch.delenv("LANEWATCH_URL", raising=False)
    old = write(tmp_path, {"1.xml": night(0), "2.xml": night(9), "copy.zip": zipped({"x": night(9)}), "a\x1b.txt": "."})
    assert command(old, "--lane", "CUDA 12", "--dry-run").splitlines() == [
        "Would import 2 runs:",
        "  cuda-12: 2 runs, 2 reports, 2026-03-02 to 2026-03-11, 0 commits (no branch 2)",
        "Passed over:",
        "  1 not a report",
        "      a?.txt",
        "  1 a copy of another run of this import",
        "      copy.zip",
    ]
