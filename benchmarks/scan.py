"""Times a history scan against a bare parse of the same CMake file versions.

python -m benchmarks.scan REPO --flag WITH_COVERAGE [--rev REV]
"""

import argparse
import resource
import sys
import time
from pathlib import Path

from ingest.scan.git import Repository, open_repository
from ingest.scan.history import History
from ingest.scan.syntax import PARSER
from ingest.scan.tree import is_cmake


def bare_parse(repository: Repository, tip: str) -> int:
    changes = (change for commit in repository.commits(tip) for change in commit.changes.items())
    versions = {file.id for path, file in changes if file and is_cmake(f"/{path}")}
    for version in versions:
        PARSER.parse(repository.read(version))
    return len(versions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--flag", required=True)
    parser.add_argument("--rev", default="HEAD")
    arguments = parser.parse_args()
    with open_repository(arguments.repository) as repository:
        tip = repository.resolve(arguments.rev)
        # CPU time of this process: git does the same work for both.
        start = time.process_time()
        versions = bare_parse(repository, tip)
        parsed = time.process_time()
        events = list(History(repository, arguments.flag).walk(repository.commits(tip)))
        bare, scan = parsed - start, time.process_time() - parsed
        print(f"{repository.count(tip)} commits, {versions} file versions, {len(events)} events")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"bare parse {bare:.1f} s, history {scan:.1f} s: {scan / bare:.2f} times; peak memory {peak:.0f} MB")


if __name__ == "__main__":
    main()
