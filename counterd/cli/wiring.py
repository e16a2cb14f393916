"""Puts a daemon together."""

import asyncio
import json
import os
import signal
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from counterd.audit.log import AuditLog
from counterd.config import Config
from counterd.machine.controller import Controller
from counterd.machine.daemon import Daemon
from counterd.machine.interfaces import Board, Device
from counterd.verdict.judge import Judge
from counterd.verdict.pack import Pack
from counterd_drivers.simulator.driver import Simulator
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.looping import Loop
from counterd_drivers.simulator.mechanism import Landing, Mechanism
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.xts.mint import Mint


@contextmanager
def open_daemon(
    config: Config, pack: Pack, state: Path | None, source: str, board: Board, devices: Sequence[Device] = ()
) -> Iterator[Daemon]:
    """Without `state`, the log is thrown away at the end."""
    # A note is too small to share out: OpenCV's threads would only add the time it takes to wake them.
    cv2.setNumThreads(1)
    with ExitStack() as stack:
        folder = state or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="counterd-")))
        log = stack.enter_context(closing(AuditLog(folder, source)))
        controller = Controller(config.transport, log.books(), pack.sha256, authenticate=config.authenticate)
        yield Daemon(controller, Judge(pack, config.paper_transmission), log, board, devices)


def make_simulator(
    config: Config, *, paced: bool, seed: int = 0, on_landing: Callable[[Landing], None] = lambda _: None
) -> Simulator:
    return Simulator(Mechanism(config.transport, Optics(config.simulation.dpi, seed), on_landing), paced=paced)


async def feed_all(daemon: Daemon, mechanism: Mechanism) -> None:
    """An operator who clears each jam and acknowledges each fault, until the hopper is empty."""
    while not mechanism.hopper_empty:
        mechanism.jammed = False
        daemon.controller.clear_faults()
        daemon.controller.start()
        await daemon.at_rest()
    daemon.controller.clear_faults()


def draw_xts(config: Config, optics: Optics, seed: int, at_most: int | None = None) -> Loop:
    simulation, rng = config.simulation, np.random.default_rng(seed)
    count = min(simulation.distinct_notes, at_most or simulation.distinct_notes)
    sheets = islice(Mint(rng, optics.dpi).stack(simulation.forgeries), count)
    return Loop(sheets, Feeder(optics, rng), rng, simulation.misfeeds)


@contextmanager
def truth_file(path: Path | None) -> Iterator[Callable[[Landing], None]]:
    with (path or Path(os.devnull)).open("w", buffering=1) as file:

        def write(landing: Landing) -> None:
            truth = landing.truth
            line = {"currency": truth.currency, "value": truth.value, "kind": truth.kind, "landed": landing.pocket}
            file.write(json.dumps(line) + "\n")

        yield write


def on_interrupt(callback: Callable[[], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, callback)
