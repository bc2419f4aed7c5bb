from pathlib import Path

import pytest

from tests.client.tools import CTESTS, compile_gtest


@pytest.fixture(params=CTESTS)
def ctest(request):
    return request.param


@pytest.fixture(scope="session")
def cases(tmp_path_factory):
    return compile_gtest(Path(__file__).with_name("cases.cc"), tmp_path_factory.mktemp("gtest") / "cases")
