from pathlib import Path
from uuid import uuid4

import pytest

from tests.api import Api
from tests.client.job import Job
from tests.client.tools import CTESTS, compile_gtest, download_client


@pytest.fixture(params=CTESTS)
def ctest(request):
    return request.param


@pytest.fixture(scope="session")
def cases(tmp_path_factory):
    return compile_gtest(Path(__file__).with_name("cases.cc"), tmp_path_factory.mktemp("gtest") / "cases")


@pytest.fixture(scope="session")
def hosted(served, tmp_path_factory):
    """The downloaded client, and a project for it."""
    api = Api("client", served.create_project("client"), served.url)
    return download_client(served, tmp_path_factory.mktemp("client")), api


@pytest.fixture
def job(hosted, tmp_path):
    """On a lane of its own."""
    return Job(*hosted, f"lane-{uuid4().hex[:8]}", tmp_path)
