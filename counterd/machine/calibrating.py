"""Takes the sensor's references through the running daemon."""

import asyncio
from collections import defaultdict
from pathlib import Path

import numpy as np

from counterd.arrays import Array
from counterd.files import write_whole
from counterd.imaging.calibration import FILE_NAME, Finding, StoredCalibration, from_references, inspect
from counterd.imaging.channels import titles_of
from counterd.imaging.lines import LineBlock
from counterd.machine.daemon import Daemon
from counterd.machine.interfaces import Event, TakeReference
from counterd.machine.situation import RefusedError

LINES = 256
PATIENCE_S = 5


class Calibrator:
    """Two steps, between which a person lays the white card over the sensor."""

    def __init__(self, daemon: Daemon, state: Path) -> None:
        self._daemon, self._state = daemon, state
        self._empty_path: tuple[list[Array], list[Array]] | None = None

    async def take_empty_path(self) -> None:
        dark = await self._take(TakeReference("dark", LINES))
        self._empty_path = dark, await self._take(TakeReference("open", LINES))

    async def take_card(self) -> tuple[list[Finding], bool]:
        """The findings, and whether the calibration was good enough to keep."""
        inspector = self._daemon.inspector
        if self._empty_path is None or inspector.stream is None:
            raise RefusedError("take the references of the empty path first")
        stream, card = inspector.stream, await self._take(TakeReference("card", LINES))
        calibration = from_references(stream, *self._empty_path, card)
        previous = inspector.fitting_calibration
        findings = inspect(stream, calibration, previous.levels() if previous else None)
        kept = not any(finding.disqualifies for finding in findings)
        if kept:
            stored = StoredCalibration.of(calibration, stream)
            await asyncio.to_thread(write_whole, self._state / FILE_NAME, stored.to_bytes())
            inspector.calibrate(stored)
        return findings, kept

    async def _take(self, command: TakeReference) -> list[Array]:
        """The mean line of each channel."""
        blocks: dict[int, list[Array]] = defaultdict(list)
        enough = asyncio.Event()

        def lacking() -> list[str]:
            banks = self._daemon.inspector.stream.banks if self._daemon.inspector.stream else ()
            short = [bank for number, bank in enumerate(banks) if sum(map(len, blocks[number])) < command.lines]
            return [name for bank in short for name in bank.names]

        def on_event(event: Event) -> None:
            if isinstance(event, LineBlock) and not enough.is_set():
                blocks[event.bank].append(event.pixels)
                if not lacking():
                    enough.set()

        self._daemon.on_event.append(on_event)
        try:
            self._daemon.board.send(command)
            await asyncio.wait_for(enough.wait(), PATIENCE_S)
        except TimeoutError:
            raise RefusedError(f"the sensor sent no {command.kind} reference of {titles_of(lacking())}") from None
        finally:
            self._daemon.on_event.remove(on_event)
        return [line for bank in sorted(blocks) for line in np.concatenate(blocks[bank]).mean(axis=0, dtype=np.float32)]
