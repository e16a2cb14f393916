"""Puts a daemon together."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2

from counterd.audit.log import AuditLog
from counterd.audit.reader import Filter, read_log
from counterd.audit.store import Store
from counterd.config import Config, find_driver
from counterd.errors import InputError
from counterd.host.control_port import ControlPort
from counterd.host.ssp.service import SspService
from counterd.imaging.calibration import read_calibration
from counterd.machine.admission import serials_objection
from counterd.machine.calibrating import Calibrator
from counterd.machine.controller import Controller
from counterd.machine.daemon import Daemon
from counterd.machine.desk import Desk
from counterd.machine.inspector import Inspector
from counterd.machine.interfaces import Board, Device
from counterd.machine.records import Entry, digest
from counterd.machine.stacked import Stacked
from counterd.verdict.examiner import Examiner
from counterd.verdict.judge import Judge
from counterd.verdict.pack import Pack, load_pack, unpack
from counterd.verdict.serials.reader import SerialReader
from counterd.verdict.serials.watch_list import read_watch_list


@contextmanager
def open_desk(
    config: Config,
    pack: Pack,
    state: Path | None,
    source: str,
    board: Board,
    devices: Sequence[Device] = (),
    *,
    remember_pack: bool = False,
) -> Iterator[Desk]:
    """Without `state`, the log is thrown away at the end. With `remember_pack`, one chosen by command stays loaded."""
    # A note is too small to share out: OpenCV's threads would only add the time it takes to wake them.
    cv2.setNumThreads(1)
    serials = config.serials
    watch_list = read_watch_list(serials.watch_list) if serials and serials.watch_list else None
    with ExitStack() as stack:
        folder = state or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="counterd-")))
        log = stack.enter_context(closing(AuditLog(Store(folder, config.machine, source), config.audit)))
        books, files = log.store.recover(), {"config": config.for_the_record()}
        files |= {"configured_pack": pack.content} if remember_pack else {}
        chosen = books.chosen_pack if remember_pack and books.configured_pack == pack.sha256 else None
        if chosen and (content := log.store.file(chosen)):
            pack = unpack(content, "the pack last chosen")
        if serials and (objection := serials_objection(pack.manifest)):
            raise InputError(objection)
        stacked = (
            _stacked_so_far(folder, books.batch * books.batch_open) if serials and serials.reject_duplicates else None
        )
        controller = Controller(config.transport, books, authenticate=config.authenticate, stacked=stacked)
        controller.context["config"] = digest(files["config"])
        controller.write("started", files | {"pack": pack.content}, batch=0, version=version("counterd"))

        def find_record(seq: int) -> Entry | None:
            with read_log(folder) as reader:
                return reader.entry(seq)

        examiner = Examiner(
            Judge(pack, config.paper_transmission), config.fitness.limits, SerialReader() if serials else None
        )
        daemon = Daemon(
            controller, Inspector(controller, examiner, always_fitness=config.fitness.always), log, board, devices
        )
        if watch_list:
            daemon.inspector.watch(watch_list)
            daemon.inspector.pack_objections.append(serials_objection)
        watched = serials.watch_list if serials else None
        yield Desk(daemon, folder, Calibrator(daemon, folder), find_record, config.paper_transmission, watched)


def _stacked_so_far(state: Path, batch: int) -> Stacked:
    stacked = Stacked()
    with read_log(state) as log:
        for entry in log.entries(Filter(batch=batch)) if batch else ():
            stacked.apply(entry.kind, entry.body)
    return stacked


def open_driver(config: Config, role: str) -> Any:
    settings = getattr(config, role)
    if settings is None:
        raise InputError(f"the configuration has no {role} section; see counterd example machine.yaml")
    return find_driver(settings.driver, role)(settings, config.transport)


def state_of(config: Config, given: Path | None) -> Path:
    state = given or config.state
    if state is None:
        raise InputError("say where the audit log lives: state in the configuration, or --state")
    return state


@contextmanager
def open_machine(config: Config, pack: Pack, state: Path, *, remember_pack: bool = False) -> Iterator[Desk]:
    """With the configuration's own sensor and board."""
    sensor, board = open_driver(config, "sensor"), open_driver(config, "board")
    if hasattr(sensor, "belt_tick"):
        sensor.belt_tick = board.tick_now
    source = "simulation" if config.simulated else "hardware"
    with open_desk(config, pack, state, source, board, [sensor], remember_pack=remember_pack) as desk:
        desk.daemon.inspector.simulated, desk.daemon.inspector.calibration = config.simulated, read_calibration(state)
        desk.daemon.controller.awaited = {"sensor", "board"}
        yield desk


def open_for_service(config: Config, state: Path | None) -> AbstractContextManager[Desk]:
    """For calibrating and capturing, which value nothing, and come before the configured pack exists."""
    return open_machine(
        config.model_copy(update={"authenticate": False, "serials": None}), load_pack("XTS"), state_of(config, state)
    )


def attach_hosts(config: Config, desk: Desk) -> SspService | None:
    def notes_after(seq: int, limit: int) -> list[Entry]:
        with read_log(desk.state) as log:
            return log.after(Filter(kind="note"), seq, limit)

    if config.control:
        desk.daemon.devices.append(ControlPort(config.control, desk, notes_after))
    ssp = SspService(config.ssp, desk.daemon) if config.ssp else None
    desk.daemon.devices += [ssp] if ssp else []
    return ssp
