"""Keeps an office up to date with a machine. It is a process of its own, and counting never waits for it."""

import shutil
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import structlog
from pydantic import ValidationError

from counterd.audit.store import lock
from counterd.errors import CheckError, InputError
from counterd.office.credentials import Credential
from counterd.office.mailbox import Mailbox
from counterd.office.parcels import RefusedLogError, Report
from counterd.office.remote import RemoteOffice
from counterd.office.sender import Sender

log = structlog.get_logger()
WAITS_WHEN_REFUSED = 5
# All the records that were sent are then hashed again, so that a later edit of one shows too.
AFRESH_EVERY_S = 3600


class Shipper:
    def __init__(self, state: Path, credential: Credential) -> None:
        self._state, self._office, self._mailbox = state, RemoteOffice(credential), Mailbox(state)
        self._begin_afresh()

    def close(self) -> None:
        self._office.close()

    def catch_up(self) -> int:
        """Returns how many records the office then has."""
        if time.monotonic() - self._afresh_s > AFRESH_EVERY_S:
            self._begin_afresh()
        try:
            while self._sender.send():
                pass
        except RefusedLogError:
            with suppress(CheckError):  # so that the machine's own panel shows it too
                self._keep(self._office.position().checkpoint)
            raise
        position = self._sender.position
        assert position
        self._keep(position.checkpoint)
        self._mailbox.deliver(position.orders, self._office.file)
        return position.size

    def _keep(self, checkpoint: str | None) -> None:
        if checkpoint:
            self._mailbox.keep_witnessed(checkpoint)

    def _begin_afresh(self) -> None:
        self._sender, self._afresh_s = Sender(self._state, self._office, self._report), time.monotonic()

    def _report(self, records: int) -> Report:
        free_mb = shutil.disk_usage(self._state).free // 10**6
        return Report(running=self._mailbox.daemon_is_alive, records=records, free_mb=free_mb, clock_s=time.time())


def ship_for_ever(state: Path, credential: Credential, every_s: float) -> None:
    """Each change between working and failing is logged once."""
    with ExitStack() as resources:
        shipper, said = resources.enter_context(closing(Shipper(state, credential))), ""
        lock(Mailbox(state).folder, resources)
        while True:
            try:
                size = shipper.catch_up()
                if said != "well":
                    log.info("the office is up to date", records=size)
                said = "well"
            except (CheckError, InputError, OSError, ValidationError) as error:
                if str(error) != said:
                    log.warning("the office is not up to date; counting goes on", cause=str(error))
                said = str(error)
                if isinstance(error, RefusedLogError):  # it takes a person to end that
                    time.sleep(WAITS_WHEN_REFUSED * every_s)
            time.sleep(every_s)
