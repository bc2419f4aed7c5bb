"""Finds the commit that a short hash means."""

import re

from results.models import Project


def commit_beginning(project: Project, start: str) -> str | None:
    """None unless exactly one commit begins so."""
    if not re.fullmatch(r"[0-9a-f]{7,64}", start):
        return None
    # The range is for the index.
    runs = project.runs.filter(commit__gte=start, commit__lt=f"{start}g", commit__startswith=start)
    found = list(runs.order_by("commit").values_list("commit", flat=True).distinct()[:2])
    return found[0] if len(found) == 1 else None
