"""Joins the validator to a serial port and to the daemon."""

import asyncio
import time
from collections import deque
from functools import partial
from typing import Literal

import structlog
from pydantic import Field

from counterd.host.machine import Machine
from counterd.host.outbox import Outbox
from counterd.host.ssp.channels import channels_of
from counterd.host.ssp.device import MOST_EVENTS, Event, Validator
from counterd.host.ssp.frames import Frame, FrameParser
from counterd.ledger.records import Entry, Note, Record
from counterd.machine.interfaces import Connected, Deliver, Disconnected
from counterd.machine.ports import Port, SerialSettings, open_serial
from counterd.machine.routing import earns_credit
from counterd.machine.situation import HostWishes
from counterd.verdict.pack_set import PackSet

log = structlog.get_logger()
REPLY_DELAY_S = 0.005  # some hosts start to listen only once their write has drained
STALE_AFTER_S = 0.8  # a later reply could be taken for the answer to the host's next request
LONGEST_POLL_GAP_S = 3  # after Disable, a host that is silent for longer is not waiting for that customer's credits
NOT_RECOGNISED = 0x02
REJECT_CODES = {
    **{"wrong_size": 0x01, "too_close": 0x07, "composed": 0x09, "chained": 0x0B, "inhibited": 0x0C, "late": 0x0D},
    **{"jam": 0x0D, "skewed": 0x12, "half": 0x1A, "double": 0x1C, "misrouted": 0x1D, "over_batch": 0x06},
    **{f"other_{what}": 0x06 for what in ("currency", "value", "face", "orientation", "series")},
}


class SspSettings(SerialSettings):
    baud: int = Field(9600, ge=300, le=12_000_000)
    address: int = Field(0, ge=0, le=0x7D)
    feed_owner: Literal["host", "operator"] = "host"
    max_undelivered: int = Field(200, ge=1, le=10_000)
    events_per_reply: int | None = Field(None, ge=1, le=MOST_EVENTS)
    silence_s: float = Field(10, ge=0.5, le=600)
    serial_number: int = Field(1, ge=0, lt=2**32)
    fixed_key: str = Field("0123456701234567", pattern="^[0-9A-Fa-f]{16}$")
    trace: bool = False


def ssp_objection(packs: PackSet) -> str | None:
    try:
        channels_of(packs.denominations)
    except ValueError as error:
        return str(error)
    return None


class SspService:
    """The machine as a banknote validator on one serial port."""

    def __init__(self, settings: SspSettings, machine: Machine) -> None:
        self._settings, self._machine, self._outbox = settings, machine, Outbox(machine, "ssp")
        self._port = Port(settings.port, partial(open_serial, settings, stop_bits=2))
        self._port.open_early(required=settings.pty)
        self._validator = Validator(
            self._outbox,
            fixed_key=int(settings.fixed_key, 16),
            serial_number=settings.serial_number,
            events_per_reply=settings.events_per_reply,
        )
        self._parser = FrameParser()
        self._requests: deque[Frame] = deque()
        self._asked = asyncio.Event()
        self._heard_s: float | None = None
        self._backed_up = False
        machine.on_entry.append(self._on_entry)
        self._steer_machine()

    async def run(self, deliver: Deliver) -> None:
        def on_lost(cause: str) -> None:
            self._validator.enabled, self._heard_s = False, None
            self._outbox.move_on()
            self._steer_machine()
            deliver(Disconnected("host", cause))

        def check_silence() -> None:
            silent_s = time.monotonic() - self._heard_s if self._heard_s else 0
            if silent_s > LONGEST_POLL_GAP_S and not self._validator.accepting:
                self._outbox.move_on()
            if silent_s > self._settings.silence_s and self._validator.enabled:
                on_lost(f"silent for {self._settings.silence_s:g} s; {self._parser.discarded} bytes discarded so far")

        self._machine.on_tick += [check_silence, self._steer_machine]
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._port.run(lambda: None, self._on_bytes, on_lost))
            while True:
                await self._asked.wait()
                self._asked.clear()
                while self._requests:
                    deliver(Connected("host"))
                    await self._answer(self._requests[0])
                    self._requests.popleft()

    def _on_bytes(self, data: bytes) -> None:
        for frame in self._parser.feed(data, time.monotonic()):
            self._trace("from host", frame)
            # Two answers to one request, still unanswered when it was repeated, would be read as two credits.
            if frame.address == self._settings.address and frame not in self._requests and len(self._requests) < 16:
                self._heard_s = time.monotonic()
                self._requests.append(frame)
                self._asked.set()

    async def _answer(self, request: Frame) -> None:
        validator, asked_s = self._validator, time.monotonic()
        self._steer_machine()
        reply = validator.answer(request)
        if validator.complaint:
            log.info("ssp request failed", cause=validator.complaint)
        self._steer_machine()
        self._machine.flush()
        await asyncio.sleep(REPLY_DELAY_S)
        await self._outbox.safe_to_send()
        if time.monotonic() - asked_s > STALE_AFTER_S:
            validator.withheld = True
        elif reply:
            self._trace("to host", reply)
            self._port.write(reply.encode())

    def _on_entry(self, entry: Entry[Record]) -> None:
        if isinstance(note := entry.record, Note) and note.reason:
            self._validator.note_rejected(REJECT_CODES.get(note.reason, NOT_RECOGNISED))
        self._steer_machine()

    def _steer_machine(self) -> None:
        now, validator, credits = self._machine.situation(), self._validator, self._outbox.credits
        channels, most = channels_of(now.denominations), self._settings.max_undelivered
        self._outbox.sweep()
        # It goes on only when half have been fetched, or the motor would start for each single one.
        self._backed_up = credits.undelivered > most // 2 if self._backed_up else credits.undelivered >= most
        if channels != credits.channels and not credits.undelivered:
            self._outbox.announce(channels)
            validator.restart("the note table changed")
        self._machine.set_host(
            HostWishes(
                wants=(validator.accepting and not credits.turn_ending)
                if self._settings.feed_owner == "host"
                else None,
                busy=channels != credits.channels or self._backed_up,
                inhibited=validator.inhibited,
            )
        )
        faults, hold = now.ledger.faults, now.hold.name if now.hold and not now.moving else None
        validator.set_service(
            cannot_count=bool(faults.keys() - {"host_lost"}) or now.deposit.in_recount or not earns_credit(now.deposit),
            lacks_a_part=bool(set(now.conditions) - {"host_lost", "disk_slow"}),
        )
        holding = {
            Event.JAM: bool({"jam", "lost_note", "misrouted", "interrupted"} & set(faults)) or hold == "recount_due",
            Event.PATH_OPEN: "cover_opened" in faults,
            Event.STACKER_FULL: hold in ("stacker_full", "earlier_notes", "make_room"),
        }
        validator.conditions = [event for event, holds in holding.items() if holds]

    def _trace(self, way: str, frame: Frame) -> None:
        if self._settings.trace:
            log.warning(f"ssp {way}", frame=frame.encode().hex(" ").upper(), discarded=self._parser.discarded)
