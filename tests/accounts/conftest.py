import pytest


@pytest.fixture
def maintainer(project):
    from tests.accounts.people import member

    return member(project, "mia", "maintainer")
