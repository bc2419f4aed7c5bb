"""How this package tells those above it of a change, without knowing who listens."""

from collections.abc import Iterable

from django.db import transaction
from django.dispatch import Signal

from ingest.models import Upload

# These `uploads` of a `project_id` were refused, or were refused ones and have been deleted. Either can change a
# verdict, although no run changes. It is sent after the commit.
refusals_changed = Signal()


def tell_of_refusals(uploads: Iterable[Upload]) -> None:
    """`uploads` are of one project. Only the refused ones of live CI count."""
    if refused := [one for one in uploads if one.state == Upload.State.REFUSED and not one.backdated]:
        transaction.on_commit(
            lambda: refusals_changed.send(None, project_id=refused[0].project_id, uploads=refused), robust=True
        )
