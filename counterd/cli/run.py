import asyncio
import logging
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import structlog
from typer import Option

from counterd.cli import options
from counterd.cli.lifecycle import devices_answered, on_interrupt, shut_down
from counterd.cli.output import configure_logging
from counterd.cli.wiring import attach_hosts, open_machine, state_of
from counterd.config import read_config
from counterd.errors import InputError
from counterd.host.ssp.service import SspService
from counterd.imaging.lines import LineBlock
from counterd.machine.admission import pack_objection
from counterd.machine.daemon import Daemon
from counterd.machine.interfaces import Event, StreamStarted
from counterd.machine.systemd import notify
from counterd.panel.supervisor import Panel
from counterd.verdict.pack import load_pack
from counterd_drivers.stream.recording import Recorder

log = structlog.get_logger()


def run(
    config: options.Config,
    state: options.MachineState = None,
    record: Annotated[Path | None, Option(help="Record the sensor's lines in this new file.", metavar="FILE")] = None,
) -> None:
    """Run the daemon on a machine. SIGTERM or Ctrl-C lets the notes in flight land, and ends it."""
    settings = read_config(config)
    pack = load_pack(settings.pack)
    if settings.authenticate and (objection := pack_objection(pack.manifest)):
        raise InputError(objection)
    if settings.transport.verdict_budget_ms <= 0:
        raise InputError(
            f"{config}: a note reaches the first gate before it can be judged; slow the belt or move the gate"
        )
    configure_logging(logging.INFO, queued=True)
    with ExitStack() as stack:
        desk = stack.enter_context(open_machine(settings, pack, state_of(settings, state), remember_pack=True))
        ssp = attach_hosts(settings, desk)
        if settings.panel:
            desk.daemon.devices.append(panel := Panel(settings.panel, desk))
            log.info("panel", url=panel.url)
        if record:
            _record(desk.daemon, stack.enter_context(closing(Recorder(record))))
        asyncio.run(_serve(desk.daemon, ssp))


def _record(daemon: Daemon, recorder: Recorder) -> None:
    described = None

    def on_event(event: Event) -> None:
        nonlocal described
        if isinstance(event, LineBlock) and daemon.controller.wants_lines and daemon.inspector.stream:
            if described is not daemon.inspector.references:
                recorder.add(StreamStarted(daemon.inspector.stream, described := daemon.inspector.references))
            recorder.add(event)

    daemon.on_event.append(on_event)


async def _serve(daemon: Daemon, ssp: SspService | None) -> None:
    stopping = asyncio.Event()
    on_interrupt(stopping.set)
    async with daemon.running():
        await devices_answered(daemon)
        if daemon.inspector.stream and (fault := daemon.controller.books.faults.get("wrong_sensor")):
            raise InputError(fault["detail"])
        # Fed from the loop that judges notes: if that stalls, or any of its tasks dies, so does this.
        daemon.on_tick.append(lambda: notify("WATCHDOG=1"))
        notify("READY=1")
        log.info("ready", faults=list(daemon.controller.books.faults))
        await stopping.wait()
        notify("STOPPING=1")
        await shut_down(daemon, ssp)
