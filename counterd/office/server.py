"""The office as a process: its pages on one port, and the machines' door on another."""

import asyncio
import gc
import signal
import socket
from pathlib import Path

import structlog
from pydantic import ValidationError

from counterd.errors import InputError, first_problem
from counterd.office.credentials import certificate_of, identity_file
from counterd.office.database import Database
from counterd.office.door import Door
from counterd.office.pages import create_pages
from counterd.panel.listening import bind, check_certificate, url_of
from counterd.panel.serving import serve
from counterd.panel.settings import PanelSettings

log = structlog.get_logger()


def pages_settings(
    address: str, port: int, names: list[str], certificate: Path | None, key: Path | None
) -> PanelSettings:
    try:
        return PanelSettings(address=address, port=port, names=names, tls_certificate=certificate, tls_key=key)
    except ValidationError as error:
        problem = first_problem(error).replace("tls_", "--tls-").replace("list under names", "give with --name")
        raise InputError(problem) from None


class Server:
    def __init__(
        self, database: Database, state: Path, pages: PanelSettings, door: tuple[str, int], *, demo: bool = False
    ) -> None:
        """Both ports are taken at once. In the demo nobody logs in."""
        check_certificate(pages)
        certificate_of(state)
        self._database, self._state, self._settings, self._demo = database, state, pages, demo
        self._pages: socket.socket = bind(pages.address, pages.port, "the pages")
        self._door: socket.socket = bind(*door, "the machines' door")
        self.url, self.machines_port = url_of(pages, self._pages), self._door.getsockname()[1]

    async def run(self) -> None:
        """Until it is cancelled."""
        pages = create_pages(self._database, self._state, self._settings, demo=self._demo)
        # A parcel is many small objects that all live until it is filed, and collections would walk them over and over.
        gc.freeze()
        gc.set_threshold(100_000)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(serve(pages, self._pages, self._settings.tls_certificate, self._settings.tls_key))
            tasks.create_task(serve(Door(self._database).app, self._door, identity_file(self._state), None))


def run_office(database: Database, state: Path, pages: PanelSettings, door: tuple[str, int]) -> None:
    server = Server(database, state, pages, door)
    log.info("ready", pages=server.url, machines=f"{door[0]}:{server.machines_port}", database=database.name)
    # All that was answered is committed, and a machine sends the rest again, so there is nothing to finish.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(server.run())
