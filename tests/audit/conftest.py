import shutil

import pytest

from tests.support.logs import shift


@pytest.fixture(scope="session")
def original(xts, tmp_path_factory):
    shift(xts, state := tmp_path_factory.mktemp("log"))
    return state


@pytest.fixture
def state(original, tmp_path):
    return shutil.copytree(original, tmp_path / "state", ignore=shutil.ignore_patterns("ballast"))
