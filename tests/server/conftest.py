import pytest


@pytest.fixture
def without_analysis(monkeypatch):
    """For tests of storage alone, which it would only slow down."""
    monkeypatch.setattr("ingest.tasks.stale_projects", dict)
