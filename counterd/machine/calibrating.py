"""Takes the sensor's references through the running daemon."""

import asyncio
from pathlib import Path

import numpy as np

from counterd.arrays import Array
from counterd.files import write_whole
from counterd.imaging.calibration import FILE_NAME, Finding, StoredCalibration, inspect
from counterd.imaging.lines import Calibration, LineBlock
from counterd.machine.daemon import Daemon
from counterd.machine.interfaces import Event, TakeReference
from counterd.machine.situation import RefusedError

LINES = 256
PATIENCE_S = 5


class Calibrator:
    """Two steps, between which a person lays the white card over the sensor."""

    def __init__(self, daemon: Daemon, state: Path) -> None:
        self._daemon, self._state = daemon, state
        self._empty_path: tuple[Array, Array] | None = None

    async def take_empty_path(self) -> None:
        dark = await self._take(TakeReference("dark", LINES))
        self._empty_path = dark, await self._take(TakeReference("open", LINES))

    async def take_card(self) -> tuple[list[Finding], bool]:
        """The findings, and whether the calibration was good enough to keep."""
        inspector = self._daemon.inspector
        if self._empty_path is None or inspector.stream is None:
            raise RefusedError("take the references of the empty path first")
        (dark, bare), white = self._empty_path, await self._take(TakeReference("card", LINES))
        white[2:] = bare[2:]  # transmission is white with nothing in the way
        calibration, stream = Calibration(dark, white), inspector.stream
        previous = inspector.fitting_calibration
        findings = inspect(calibration, previous.levels() if previous else None)
        kept = not any(finding.disqualifies for finding in findings)
        if kept:
            stored = StoredCalibration.of(calibration, stream)
            await asyncio.to_thread(write_whole, self._state / FILE_NAME, stored.to_bytes())
            inspector.calibrate(stored)
        return findings, kept

    async def _take(self, command: TakeReference) -> Array:
        blocks: list[Array] = []
        enough = asyncio.Event()

        def on_event(event: Event) -> None:
            if isinstance(event, LineBlock) and not enough.is_set():
                blocks.append(event.pixels)
                if sum(map(len, blocks)) >= command.lines:
                    enough.set()

        self._daemon.on_event.append(on_event)
        try:
            self._daemon.board.send(command)
            await asyncio.wait_for(enough.wait(), PATIENCE_S)
        except TimeoutError:
            raise RefusedError(f"the sensor sent no {command.kind} reference") from None
        finally:
            self._daemon.on_event.remove(on_event)
        return np.concatenate(blocks).mean(axis=0, dtype=np.float32)
