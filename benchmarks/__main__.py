"""`python -m benchmarks [NAME...]`. Run it on a quiet machine; `scale` takes about ten minutes and 2 GB of disk."""

import argparse
import secrets
from importlib import import_module

NAMES = ("ingest", "memory", "workers", "scale")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; all by default")
parser.add_argument(
    "--seed", type=int, default=secrets.randbelow(10**6), help="new each time, so that none is tuned to"
)
arguments = parser.parse_args()
if unknown := set(arguments.names) - set(NAMES):
    parser.error(f"there is no benchmark {min(unknown)}")
print(f"Seed {arguments.seed}")
for name in arguments.names or NAMES:
    for line in import_module(f"benchmarks.{name}").measure(arguments.seed):
        print(line, flush=True)
