"""Passes single notes through a machine that is being brought up, with no books kept, and records what happened."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field

from counterd.arrays import Array
from counterd.errors import InputError
from counterd.imaging.calibration import StoredCalibration
from counterd.imaging.lines import LineBlock, StreamInfo
from counterd.imaging.observation import Observation
from counterd.imaging.scanner import NoteEntered, Scanner, SensorTrouble
from counterd.machine import interfaces as hardware
from counterd.machine.faults import ADVICE
from counterd.machine.transport import Transport

PATIENCE_S = 15
LAST_LINES_S = 0.5
KEPT_BYTES = 20_000_000  # of a bank's first lines


@dataclass
class Pass:
    """One run of the belt. The picker may have taken more than the one note that was wanted."""

    lead_tick: int | None = None
    notes: list[Observation] = field(default_factory=list)
    sightings: list[hardware.PocketSeen] = field(default_factory=list)
    lines: dict[int, list[Array]] = field(default_factory=lambda: defaultdict(list))  # raw, by bank
    trouble: str | None = None
    hopper_empty: bool = False


class Trial:
    def __init__(self, transport: Transport, board: hardware.Board, calibration: StoredCalibration | None) -> None:
        self._transport, self._board, self._calibration = transport, board, calibration
        self.stream: StreamInfo | None = None
        self._scanner: Scanner | None = None
        self._connected: set[str] = set()
        self._ready, self._ended = asyncio.Event(), asyncio.Event()
        self._pass, self._pocket, self._number = Pass(), transport.resting, 0

    async def feed_to(self, pocket: str) -> Pass:
        try:
            await asyncio.wait_for(self._ready.wait(), PATIENCE_S)
        except TimeoutError:
            raise InputError("the sensor or the board does not answer") from None
        assert self._scanner
        self._pass, self._pocket = Pass(), pocket
        self._scanner.reset()
        self._ended.clear()
        self._board.send(hardware.Feed(on=True))
        try:
            await asyncio.wait_for(self._ended.wait(), PATIENCE_S)
        except TimeoutError:
            self._pass.trouble = self._pass.trouble or f"the board did not send STOPPED within {PATIENCE_S} s"
        finally:
            self._board.send(hardware.Feed(on=False))
        await asyncio.sleep(LAST_LINES_S)
        return self._pass

    def handle(self, event: hardware.Event) -> None:
        match event:
            case LineBlock():
                self._on_lines(event)
            case hardware.StreamStarted(stream, own):
                levels = self._calibration.levels() if self._calibration and self._calibration.fits(stream) else own
                self.stream = stream
                self._scanner = Scanner(stream, levels, self._transport.leading_edge) if levels else None
            case hardware.PocketSeen():
                self._pass.sightings.append(event)
                self._board.send(hardware.Feed(on=False))  # even if the sensor has seen nothing
            case hardware.BeltStopped():
                self._pass.hopper_empty = event.hopper_empty
                self._ended.set()
            case hardware.Halted(cause):
                self._end(ADVICE[cause])
            case hardware.Connected(device):
                self._connected.add(device)
            case hardware.Disconnected(device, cause):
                self._end(f"the {device} was lost: {cause}")
        if self._scanner and self._connected >= {"sensor", "board"}:
            self._ready.set()

    def _end(self, trouble: str) -> None:
        self._pass.trouble = trouble
        self._ended.set()

    def _on_lines(self, block: LineBlock) -> None:
        kept = self._pass.lines[block.bank]
        if len(kept) * block.pixels.nbytes < KEPT_BYTES:
            kept.append(block.pixels)
        for sighting in self._scanner.push(block) if self._scanner else ():
            match sighting:
                case NoteEntered(lead_tick) if self._pass.lead_tick is None:
                    self._pass.lead_tick = lead_tick
                    self._board.send(hardware.Feed(on=False))
                    self._steer(lead_tick)
                case Observation():
                    self._pass.notes.append(sighting)
                case SensorTrouble(fault, detail):
                    self._pass.trouble = f"{ADVICE[fault]} {detail}".strip()

    def _steer(self, lead_tick: int) -> None:
        """The gate stays open for any note that follows, so that it cannot move under one."""
        gate_mm, transport = self._transport.by_name[self._pocket].gate_mm, self._transport
        if gate_mm is None or self.stream is None:
            return
        self._number += 1
        behind_mm = transport.longest_note_mm + 10 * transport.pitch_mm
        opens, closes = (
            lead_tick + round((gate_mm + mm) * self.stream.ticks_per_mm) for mm in (-transport.clearance_mm, behind_mm)
        )
        self._board.send(hardware.Steer(self._number, self._pocket, opens, closes))
