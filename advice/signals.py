"""How this package tells those above it of a change, without knowing who listens."""

from django.dispatch import Signal

# These `events` of a `project_id` were written or widened, the quiet ones too. It is sent inside their transaction and
# under `project_lock`, so a receiver may store rows with them, and must leave all slow work to a worker.
events_written = Signal()

# These `runs` of a `project_id` have had reports from live CI, and wait for more. No event tells of that, but their
# verdicts may have changed. It is sent like `events_written`.
runs_unfinished = Signal()
