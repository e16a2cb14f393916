"""Carries out commands for every port: once each, all or nothing, and with an answer that outlasts a restart."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any

from counterd.ledger import records
from counterd.ledger.ledger import REQUESTS_KEPT
from counterd.ledger.records import Port
from counterd.machine.clerk import Signature
from counterd.machine.commands import Caller, Command, Reply, Role, parse
from counterd.machine.commands.enquiries import Desk, Enquiry
from counterd.machine.commands.services import Services
from counterd.machine.daemon import Daemon
from counterd.machine.situation import RefusedError

PATIENCE_S = 5


class UnconfirmedError(Exception):
    """Neither yes nor no would be true yet. The same request, sent again, gets the answer once there is one."""


@dataclass(frozen=True)
class Answer:
    reply: Reply
    repeated: bool = False


class Dispatcher:
    """The one way from a port to a command."""

    def __init__(self, daemon: Daemon, services: Services, desk: Desk | None = None) -> None:
        self._daemon, self._services, self._desk = daemon, services, desk
        self._turn = asyncio.Lock()
        self._stops = 0
        self._serving: str | None = None  # whose turn it is, or was last
        self._under_way: set[asyncio.Task[Reply]] = set()
        # Of what came before the restart, the ledger knows only that it was carried out.
        self._known: dict[Port, OrderedDict[str, asyncio.Task[Reply] | None]] = {
            port: OrderedDict.fromkeys(daemon.ledger.requests.get(port, ())) for port in REQUESTS_KEPT
        }

    async def execute(self, name: str, arguments: dict[str, Any], caller: Caller) -> Answer:
        """Raises InputError for what was not carried out."""
        command = parse(name, arguments)
        if caller.role not in command.roles:
            raise RefusedError(f"that needs the role {' or '.join(command.roles)}")
        if name == "status":
            return Answer(self._daemon.status())
        known = self._known.get(caller.port, OrderedDict())
        if caller.request and caller.request in known:
            work = known[caller.request]
            return Answer(await self._outcome(command, work) if work else self._daemon.status(), repeated=True)
        work = asyncio.create_task(self._carry_out(command, caller))
        self._under_way.add(work)
        work.add_done_callback(self._under_way.discard)
        if caller.request:
            known[caller.request] = work
            if len(known) > REQUESTS_KEPT[caller.port]:
                known.popitem(last=False)
        return Answer(await self._outcome(command, work))

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """No command is carried out meanwhile."""
        async with self._turn:
            # No run may begin on the strength of records that the disk could still refuse.
            self._daemon.controller.wait_for("command")
            try:
                yield
            finally:
                self._daemon.controller.release("command")
                self._daemon.flush()

    def log_in(self, operator: str, role: Role | None, client: str) -> None:
        """With no role, the password was wrong."""
        login = records.Login(batch=0, accepted=role is not None, client=client)
        self._daemon.write(login.model_copy(update={"role": role}) if role else login, Signature(operator, "panel"))

    def log_out(self, operator: str) -> None:
        daemon, by = self._daemon, Signature(operator, "panel")
        if self._serving == operator:
            self._stops += 1
        daemon.controller.stop_for(operator)
        daemon.write(records.Logout(batch=0), by)
        # Or the next notes, fed by a host, would be put down to someone who has left.
        if daemon.ledger.setup.operator == operator:
            daemon.write(records.Setting(changes=records.Changes(operator=None)), by)
        daemon.flush()

    async def _outcome(self, command: Command, work: asyncio.Task[Reply]) -> Reply:
        while not work.done():
            await asyncio.wait([work], timeout=PATIENCE_S)
            if not work.done() and self._daemon.awaits_disk and not isinstance(command, Enquiry):
                raise UnconfirmedError("the disk has not confirmed it yet; send the same request again to find out")
        return work.result()

    async def _carry_out(self, command: Command, caller: Caller) -> Reply:
        if isinstance(command, Enquiry):
            if self._desk is None:
                raise RefusedError("this machine answers no enquiries")
            return await command.ask(self._desk, caller)
        if command.at_once:
            return await self._decide_and_act(command, caller)
        if self._turn.locked() and "disk_slow" in self._daemon.ledger.faults:
            raise RefusedError("not carried out: an earlier command is still waiting for the disk")
        async with self.turn():
            self._serving = caller.operator
            await self._prepare(command)
            return await self._decide_and_act(command, caller)

    async def _prepare(self, command: Command) -> None:
        try:
            await command.prepare(self._daemon.situation(), self._services)
        except OSError as error:
            raise RefusedError(f"{error.filename}: {error.strerror}") from None

    async def _decide_and_act(self, command: Command, caller: Caller) -> Reply:
        daemon, controller = self._daemon, self._daemon.controller
        if caller.port == "control":
            caller = replace(caller, operator=daemon.ledger.control_operator)
        by = Signature(caller.operator, caller.port, caller.request)
        decision, stops = command.decide(daemon.situation(), caller, self._services), self._stops
        if command.at_once:
            for record in decision.records:
                daemon.write(record, by)
        elif decision.records:
            await daemon.commit(decision.records, by, decision.files)
        if decision.feed == "stop":
            self._stops += 1
            controller.stop()
        # A stop or a fault that came while the disk was at work has the last word.
        elif decision.feed == "start" and stops == self._stops and not daemon.ledger.stopping_faults:
            controller.start(by)
        if decision.then:
            decision.then()
            daemon.tell_listeners()
        if not command.at_once:
            controller.release("command")
        await daemon.synced_if_possible()
        return daemon.status() if decision.reply is None else decision.reply
