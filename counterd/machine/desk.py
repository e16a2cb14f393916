"""Carries out commands: checks the role, signs the records, and answers once they are on disk."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from counterd.machine.calibrating import Calibrator
from counterd.machine.commands import Reply, Role, parse
from counterd.machine.controller import RefusedError
from counterd.machine.daemon import Daemon
from counterd.machine.records import Entry
from counterd.machine.status import status
from counterd.tray.pieces import IN_CIRCULATION, Piece
from counterd.verdict.pack import shipped_names

SYNC_PATIENCE_S = 5


@dataclass
class Desk:
    """What commands work with."""

    daemon: Daemon
    state: Path
    calibrator: Calibrator
    find_record: Callable[[int], Entry | None]
    paper_transmission: float
    watch_list_file: Path | None = None
    capturing: asyncio.Task[None] | None = None

    def pack_names(self) -> list[str]:
        return shipped_names() + sorted(path.stem for path in (self.state / "packs").glob("*.pack"))

    def pieces(self) -> set[Piece]:
        """What may be added from the tray."""
        return {*IN_CIRCULATION, *(Piece(x.currency, x.value, "bill") for x in self.daemon.inspector.manifest.designs)}

    async def execute(self, name: str, arguments: dict[str, Any], role: Role, signature: Reply) -> Reply:
        """Returns once the command's records are on disk. `signature` goes into each of them."""
        command, controller = parse(name, arguments), self.daemon.controller
        if role not in command.roles:
            raise RefusedError(f"that needs the role {' or '.join(command.roles)}")
        try:
            await command.prepare(self)
        except OSError as error:
            raise RefusedError(f"{error.filename}: {error.strerror}") from None
        controller.signature = signature
        try:
            reply = command.apply(self, controller)
            self.daemon.flush()
        finally:
            controller.signature = {}
        if command.writes:
            try:
                await asyncio.wait_for(self.daemon.journal.synced(), SYNC_PATIENCE_S)
            except TimeoutError:
                raise RefusedError("carried out, but not on disk yet; do not repeat it") from None
        return status(self.daemon) if reply is None else reply
