"""The places that history is imported from.

Each is a module with two functions:

- `add_arguments(parser)` adds its own options. `arguments` has `path`, `lane` and `branch` for all, each maybe None.
- `source(arguments)` returns a `found.Source`, or None if the arguments ask for another. It may raise SourceError.

Every import loads them all, so a heavy library is imported only once its source is chosen.
"""

from types import ModuleType

from ingest.importers.ci import source as ci

SOURCES: tuple[ModuleType, ...] = (ci,)
