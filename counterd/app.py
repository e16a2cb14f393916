"""Puts a daemon together from a configuration."""

import asyncio
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2

from counterd.audit.archive import LogArchive
from counterd.audit.log import AuditLog
from counterd.audit.reader import read_log
from counterd.audit.store import Store
from counterd.config import Config, find_driver, state_of
from counterd.errors import InputError
from counterd.host.control_port import ControlPort
from counterd.host.front_desk import FrontDesk
from counterd.host.ssp.service import SspService, ssp_objection
from counterd.imaging.calibration import read_calibration
from counterd.ledger import records
from counterd.ledger.ledger import Ledger
from counterd.ledger.serials import SerialIndex
from counterd.machine.admission import serials_objection
from counterd.machine.clerk import Clerk
from counterd.machine.commands import Caller, Reply
from counterd.machine.commands.preparing import watch_list_record
from counterd.machine.commands.setting_up import fitted
from counterd.machine.controller import Controller, Wait
from counterd.machine.daemon import Daemon
from counterd.machine.dispatcher import Dispatcher
from counterd.machine.inspector import AnyStream, Inspector, OwnSensor
from counterd.machine.interfaces import Board, Device
from counterd.machine.sensors import SensorSet
from counterd.machine.workshop import Objection, Workshop, refuse_shadowing
from counterd.office.inbox import Inbox
from counterd.panel.process import Demo, Panel
from counterd.panel.settings import PanelSettings
from counterd.settings import DriverSettings
from counterd.verdict.examiner import Examiner
from counterd.verdict.jury import Jury
from counterd.verdict.pack_set import PackSet, load_packs, unpack_set
from counterd.verdict.serials.reader import SerialReader
from counterd.verdict.serials.watch_list import read_watch_list

LAST_CREDITS_S = 3
SHUTDOWN_S = 20
STAND_IN = "XTS"  # loaded where nothing is valued


@dataclass(frozen=True)
class App:
    """A daemon, and the ways to give it commands."""

    config: Config
    state: Path
    daemon: Daemon
    dispatcher: Dispatcher
    workshop: Workshop

    async def command(self, name: str, /, **arguments: Any) -> Reply:
        """As the program that runs the daemon."""
        return (await self.dispatcher.execute(name, arguments, Caller("supervisor", "command_line"))).reply

    def attach_hosts(self) -> None:
        if self.config.control:
            self.daemon.devices.append(ControlPort(self.config.control, self.dispatcher, self.workshop.archive))
        if self.config.ssp:
            if objection := ssp_objection(self.daemon.inspector.packs):
                raise InputError(objection)
            if self.daemon.ledger.setup.mode == "pieces":
                self.daemon.write(records.Setting(changes=records.Changes(mode="mixed")))
            self.daemon.devices.append(SspService(self.config.ssp, self.daemon))
        if self.config.office:
            self.daemon.devices.append(Inbox(self.state, self.daemon, self.dispatcher, self.workshop))

    def attach_panel(self, settings: PanelSettings, demo: Demo | None = None) -> Panel:
        panel = Panel(settings, self.state, self.daemon, self.dispatcher, self.workshop.pack_names, demo)
        self.daemon.devices.append(panel)
        return panel

    async def devices_answered(self) -> None:
        """Until the sensor and the board have each answered, or been found missing."""
        await self.daemon.until(lambda: not self.daemon.controller.awaits_devices)

    async def finish(self, *, force: bool = False) -> None:
        """Lands the notes in flight, and closes the batch unless it is a customer's deposit or needs a recount."""
        self.daemon.stop()
        await self.daemon.at_rest()
        deposit = self.daemon.ledger.deposit
        must_go_on = deposit.reference or deposit.expected or deposit.in_doubt or deposit.second_pass is not None
        if deposit.is_open and not deposit.recount and (force or not must_go_on):
            await self.command("close", force=force)

    async def shut_down(self, *, force: bool = False) -> None:
        daemon = self.daemon
        daemon.controller.wait_for("shutdown")
        try:
            await asyncio.wait_for(self.finish(force=force), SHUTDOWN_S)
        except TimeoutError:
            raise InputError("the last records could not be written; the next start will ask for a recount") from None
        if daemon.situation().host:
            # What the host does not fetch now waits for the next start.
            fetched = asyncio.create_task(daemon.until(lambda: not daemon.ledger.credits.undelivered))
            await asyncio.wait([fetched], timeout=LAST_CREDITS_S)
            fetched.cancel()
            await daemon.synced()


@contextmanager
def open_app(
    config: Config,
    packs: PackSet | None,
    state: Path | None,
    source: str,
    board: Board,
    devices: Sequence[Device] = (),
    *,
    own_devices: bool = False,
    remember_pack: bool = False,
) -> Iterator[App]:
    """Without `state`, the log is thrown away at the end. With `remember_pack`, one chosen by command stays loaded.

    With no `packs` and none chosen, the machine can only be calibrated and taught.
    """
    # A note is too small to share out: OpenCV's threads would only add the time it takes to wake them.
    cv2.setNumThreads(1)
    serials = config.serials
    with ExitStack() as stack:
        folder = state or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="counterd-")))
        log = stack.enter_context(closing(AuditLog(Store(folder, config.machine, source), config.audit)))
        ledger, files = log.store.recover(), {"config": config.for_the_record()}
        if remember_pack:
            files["configured_pack"] = _configured(packs, config.own_pack(folder), ledger)
            packs = _last_chosen(files["configured_pack"], ledger, log.store) or packs
        untaught, packs = packs is None, packs or load_packs([STAND_IN])
        if serials and (objection := packs.objection(serials_objection)):
            raise InputError(objection)
        watch_list = None
        if serials and serials.watch_list:
            watch_list = read_watch_list(serials.watch_list, packs.serials)
        grades = config.fitness.always or ledger.setup.mode == "fitness"
        if (
            grades
            and (remember_pack or config.fitness.always)
            and (objection := packs.objection(config.fitness.limits.objection_to))
        ):
            raise InputError(objection)
        files["pack"] = packs.content
        hashes = {name: records.digest(content) for name, content in files.items()}
        clerk = Clerk(ledger, _serials_so_far(folder, ledger) if serials and serials.reject_duplicates else None)
        awaited: Iterable[Wait] = ("sensor", "board") if own_devices else ()
        controller = Controller(config.transport, clerk, authenticate=config.authenticate, awaited=awaited)
        controller.judged_with = replace(controller.judged_with, config=hashes["config"])
        clerk.write(records.Started(batch=0, version=version("counterd"), files=hashes), files=list(files.values()))
        if remember_pack and (changes := ledger.setup.changes_to(fitted(ledger.setup, packs.denominations))):
            clerk.write(records.Setting(changes=changes))
        inspector = Inspector(
            clerk,
            controller,
            Examiner(
                Jury(packs, config.paper_transmission), config.fitness.limits, SerialReader() if serials else None
            ),
            OwnSensor(simulated=config.simulated, authenticate=config.authenticate) if own_devices else AnyStream(),
            always_fitness=config.fitness.always,
            calibration=read_calibration(folder) if own_devices else None,
            untaught=untaught,
        )
        if watch_list:
            inspector.watch_list = watch_list
            clerk.write(watch_list_record(watch_list), files=[watch_list.content])
        daemon = Daemon(clerk, controller, inspector, log, board, devices)
        workshop = Workshop(
            daemon,
            folder,
            LogArchive(folder),
            paper_transmission=config.paper_transmission,
            objection_to_grading=lambda others: others.objection(config.fitness.limits.objection_to),
            serials=clerk.serials,
            watch_list_file=serials.watch_list if serials else None,
            pack_objections=pack_objections(config),
        )
        printer = config.panel.printer if config.panel else None
        desk = FrontDesk(daemon, folder, config.machine, printer, simulated=source == "simulation")
        yield App(config, folder, daemon, Dispatcher(daemon, workshop, desk), workshop)


def configured_packs(config: Config, state: Path) -> PackSet | None:
    """None while the pack has yet to be taught."""
    refuse_shadowing(config.pack, state)
    own = config.own_pack(state)
    if own is None or own.exists():
        return load_packs(config.pack)
    if config.serials:
        raise InputError(f"{own}: no such pack file. To teach it on the panel, leave out the section serials")
    return None


def _configured(packs: PackSet | None, own: Path | None, ledger: Ledger) -> bytes:
    """A choice by command lasts until this changes. One made while the pack was awaited outlasts its arrival."""
    awaited = f"awaiting {own.name if own else ''}".encode()
    chosen_meanwhile = ledger.chosen_pack and ledger.configured_pack == records.digest(awaited)
    return awaited if packs is None or chosen_meanwhile else packs.content


def _last_chosen(configured: bytes, ledger: Ledger, store: Store) -> PackSet | None:
    chosen = ledger.chosen_pack if ledger.configured_pack == records.digest(configured) else None
    content = store.file(chosen) if chosen else None
    return unpack_set(content, "the pack last chosen") if content else None


def pack_objections(config: Config) -> list[Objection]:
    objections: list[Objection] = []
    if config.serials:
        objections.append(lambda packs: packs.objection(serials_objection))
    if config.fitness.always:
        objections.append(lambda packs: packs.objection(config.fitness.limits.objection_to))
    if config.ssp:
        objections.append(ssp_objection)
    return objections


def _serials_so_far(state: Path, ledger: Ledger) -> SerialIndex:
    index = SerialIndex()
    with read_log(state) as log:
        for batch in ledger.resumable:
            for entry in log.of_batch(batch):
                index.add(entry)
                index.correct(entry)
    return index


def _open_driver(config: Config, settings: DriverSettings, role: str) -> Any:
    return find_driver(settings.driver, role)(settings, config.transport)


def open_board(config: Config) -> Any:
    if config.board is None:
        raise InputError("the configuration has no board section; see counterd example machine.yaml")
    return _open_driver(config, config.board, "board")


def open_sensors(config: Config, board: Board | None = None) -> SensorSet:
    if not config.sensor:
        raise InputError("the configuration has no sensor section; see counterd example machine.yaml")
    members = [(_open_driver(config, settings, "sensor"), settings.mounting) for settings in config.sensor]
    for sensor, _ in members:
        if board and hasattr(sensor, "belt_tick"):
            sensor.belt_tick = board.tick_now
    return SensorSet(members)


def open_machine(
    config: Config, packs: PackSet | None, state: Path, *, remember_pack: bool = False
) -> AbstractContextManager[App]:
    """With the configuration's own sensor and board."""
    board = open_board(config)
    sensor = open_sensors(config, board)
    source = "simulation" if config.simulated else "hardware"
    return open_app(config, packs, state, source, board, [sensor], own_devices=True, remember_pack=remember_pack)


def open_for_service(config: Config, state: Path | None) -> AbstractContextManager[App]:
    """For calibrating and capturing, which value nothing, and come before the configured pack exists."""
    return open_machine(
        config.model_copy(update={"authenticate": False, "serials": None}),
        load_packs([STAND_IN]),
        state_of(config, state),
    )
