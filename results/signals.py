"""How this package tells those above it of a change, without knowing who listens."""

from django.db import transaction
from django.dispatch import Signal

# The database holds work for a worker, which may be just a `small_upload`. ingest.tasks listens.
work_waiting = Signal()

# One test turned out to be several. `split_off` gives the new tests' ids by the old one's. advice.receivers listens.
tests_split = Signal()

# Some tests turned out to be one. `kept` gives its id by each other's. advice.receivers listens.
tests_joined = Signal()

# The tests with these `test_ids` go by other names. advice.receivers listens.
tests_renamed = Signal()

# Results of a `run` are being deleted, in which the `failing` tests were red. advice.receivers listens.
results_deleted = Signal()

# Reports that name these CI `hosts` are being stored for a `project_id`. accounts.receivers listens.
hosts_reported = Signal()

# Tests of a `project_id` may have other owners than before. advice.receivers listens.
owners_changed = Signal()

# Something was decided in a `project_id` that its verdicts may depend on, such as a quarantine or a setting.
decided = Signal()


def wake_workers() -> None:
    """Tells a worker that there is work, once the present transaction commits."""
    transaction.on_commit(lambda: work_waiting.send(None))
