import pytest

from lanewatch.runtime import database


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """pytest-django asks for this before it creates its database, so only tests that need PostgreSQL start it."""
    with database():
        yield
