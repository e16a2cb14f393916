"""What the office's routes are given."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends
from sqlalchemy import insert

from counterd.machine.clerk import local_time
from counterd.office import tables
from counterd.office.database import Database
from counterd.office.overview import Overview
from counterd.panel.context import Site, ThisSite
from counterd.panel.messages import LogIn, LogOut


@dataclass
class OfficeSite(Site):
    cookie = "counterd_office"  # a browser shares cookies between ports, and a machine may be on the same computer
    database: Database


class Visits:
    """The office's record of logins."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def ask(self, wish: LogIn | LogOut) -> None:
        def write() -> None:
            with self._database.writing() as db:
                db.execute(insert(tables.visits).values(time=local_time(time.time()), content=wish.model_dump_json()))

        await asyncio.to_thread(write)


async def _database(site: ThisSite) -> Database:
    assert isinstance(site, OfficeSite)
    return site.database


TheDatabase = Annotated[Database, Depends(_database)]


def _overview(database: TheDatabase) -> Iterator[Overview]:
    with database.reading() as db:
        yield Overview(db)


AllMachines = Annotated[Overview, Depends(_overview)]
