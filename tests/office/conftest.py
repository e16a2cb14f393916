from contextlib import closing

import pytest

from counterd.office.database import connect, database_url
from tests.support.helpers import require
from tests.support.postgres import Postgres, programs


@pytest.fixture(scope="package")
def postgres():
    require(programs(), "PostgreSQL")
    with Postgres(fsync="off") as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/office.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def database(url, tmp_path):
    with closing(connect(database_url(url, tmp_path), create=True)) as opened:
        yield opened
