"""The daemon's side of an office: it carries out the orders that the shipper has left, and records each answer."""

import asyncio
import contextlib
import re
import time
from functools import partial
from pathlib import Path

import structlog

from counterd.audit.log_view import of_kind
from counterd.audit.reader import Filter, read_log
from counterd.errors import InputError
from counterd.files import write_whole
from counterd.ledger import records
from counterd.ledger.records import Entry, Record, digest
from counterd.machine.admission import sensor_objection, width_objection
from counterd.machine.clerk import Signature
from counterd.machine.commands import Caller
from counterd.machine.daemon import Daemon
from counterd.machine.dispatcher import Dispatcher, UnconfirmedError
from counterd.machine.faults import OF_THE_DISK
from counterd.machine.interfaces import Deliver
from counterd.machine.situation import RefusedError
from counterd.machine.workshop import Workshop
from counterd.office.mailbox import ALIVE_EVERY_S, Mailbox
from counterd.office.parcels import Order
from counterd.verdict.pack_set import PackSet, unpack_set
from counterd.verdict.serials.watch_list import WatchList, parse_watch_list

log = structlog.get_logger()
LOOK_EVERY_S = 1
ENTRIES = "office_entries"  # among a record's files: the office's list as this machine understood it
COMMANDS = {"review": "review", "close_day": "closeday"}


class Inbox:
    def __init__(self, state: Path, daemon: Daemon, dispatcher: Dispatcher, workshop: Workshop) -> None:
        self._state, self._daemon, self._dispatcher, self._workshop = state, daemon, dispatcher, workshop
        self._mailbox, self._closed = Mailbox(state), asyncio.Event()
        with read_log(state) as own:
            answers = of_kind(records.OrderAnswered, own.entries(Filter(kind="order")))
            self._answered = {
                x.record.number for x in answers if not (x.record.declined and x.record.what == "watch_list")
            }
            lists = of_kind(records.WatchListLoaded, own.entries(Filter(kind="watch_list")))
            entries = [each.record.files[ENTRIES] for each in lists if ENTRIES in each.record.files]
            if entries and daemon.inspector.examiner.reader:
                workshop.use_office_list(WatchList(own.file(entries[-1]).decode().split()))
        self._declined_lists: set[int] = set()
        daemon.on_entry.append(self._on_entry)

    async def run(self, deliver: Deliver) -> None:
        alive_s = -float("inf")
        while True:
            self._closed.clear()
            with contextlib.suppress(OSError, UnconfirmedError):  # the order is still there at the next look
                if time.monotonic() - alive_s > ALIVE_EVERY_S:
                    alive_s = time.monotonic()
                    await asyncio.to_thread(self._mailbox.say_alive)
                if not self._daemon.situation().moving:
                    await self._carry_out_all()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._closed.wait(), LOOK_EVERY_S)

    def _on_entry(self, entry: Entry[Record]) -> None:
        if isinstance(entry.record, records.BatchClosed):  # the next deposit may be only a moment away
            self._closed.set()
        elif isinstance(entry.record, records.PackLoaded):  # and the office offers those lists again
            self._declined_lists.clear()

    async def _carry_out_all(self) -> None:
        for order in await asyncio.to_thread(self._mailbox.orders):
            if order.number in self._answered or order.number in self._declined_lists or not self._is_the_moment(order):
                continue
            declined, batch = None, self._daemon.ledger.next_batch
            try:
                await self._carry_out(order)
            except InputError as error:
                if not self._is_the_moment(order) or batch != self._daemon.ledger.next_batch:
                    continue  # the operator came between
                declined = str(error)
            except (OSError, UnconfirmedError):
                raise
            except Exception as error:  # nothing that an office sends may stop the counting
                log.exception("an order of the office has failed")
                declined = f"it failed on the machine ({type(error).__name__})"
            answer = records.OrderAnswered(batch=0, number=order.number, what=order.what, declined=declined)
            self._daemon.write(answer, Signature(order.by, "office"))
            if declined and order.what == "watch_list":
                self._declined_lists.add(order.number)
            else:
                self._answered.add(order.number)

    def _is_the_moment(self, order: Order) -> bool:
        now = self._daemon.situation()
        if now.ledger.faults.keys() & OF_THE_DISK or now.moving:
            return False
        if order.what in COMMANDS:
            return not now.paused
        # Whether a pack fits cannot be told before the sensor has described itself.
        return not (now.deposit.is_open or now.paused or now.capturing) and self._daemon.inspector.stream is not None

    async def _carry_out(self, order: Order) -> None:
        caller = Caller("supervisor", "office", order.by)
        if order.what == "pack":
            await self._take_pack(order, caller)
        elif order.what == "watch_list":
            await self._take_list(order)
        else:
            await self._dispatcher.execute(COMMANDS[order.what], order.arguments, caller)

    async def _take_pack(self, order: Order, caller: Caller) -> None:
        content = await asyncio.to_thread(self._mailbox.file_of, order)
        packs = await asyncio.to_thread(unpack_set, content, order.title)
        if objection := self._misfit(packs):
            raise RefusedError(objection)
        # Among the machine's own packs, an operator can go back to it after counting another currency.
        name = f"{re.sub(r'[^A-Za-z0-9_-]+', '_', packs.name)[:30]}-{packs.sha256[:6]}"
        path = self._state / "packs" / f"{name}.pack"
        path.parent.mkdir(0o750, exist_ok=True)
        was_there = path.exists()
        await asyncio.to_thread(write_whole, path, content)
        try:
            await self._dispatcher.execute("pack", {"name": name}, caller)
        except InputError:
            if not was_there:
                path.unlink()
            raise

    def _misfit(self, packs: PackSet) -> str | None:
        """Stricter than for a person at the machine: even one that does not authenticate must lose no check."""
        inspector = self._daemon.inspector
        assert inspector.stream
        on_this_sensor = partial(sensor_objection, stream=inspector.stream)
        is_for_a_sensor = any(pack.manifest.provenance.sensor for pack in packs.members)
        if (is_for_a_sensor or not inspector.packs.objection(on_this_sensor)) and (
            why := packs.objection(on_this_sensor)
        ):
            return why.partition(". ")[0]  # the rest is advice for the machine's integrator
        return width_objection(inspector.stream, packs, self._daemon.controller.transport.leading_edge)

    async def _take_list(self, order: Order) -> None:
        inspector = self._daemon.inspector
        if inspector.examiner.reader is None:
            raise RefusedError("this machine does not read serial numbers")
        content, listed = await asyncio.to_thread(self._mailbox.file_of, order), WatchList([])
        if content:
            try:
                listed = await asyncio.to_thread(parse_watch_list, content.decode(), inspector.packs.serials)
            except ValueError as error:
                raise RefusedError(f"{order.title}: {error}") from None
        files = {"office_list": content, ENTRIES: "\n".join(listed.entries).encode()}
        hashes = {name: digest(file) for name, file in files.items()}
        loaded = records.WatchListLoaded(batch=0, entries=len(listed.entries), files=hashes)
        async with self._dispatcher.turn():
            if not self._is_the_moment(order):
                raise RefusedError("a deposit is open")
            await self._daemon.commit([loaded], Signature(order.by, "office"), list(files.values()))
            self._workshop.use_office_list(listed)
