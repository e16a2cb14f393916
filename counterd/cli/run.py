import asyncio
import logging
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import structlog
from typer import Option

from counterd.app import App, configured_packs, open_machine
from counterd.cli import options
from counterd.cli.output import configure_logging
from counterd.cli.signals import on_interrupt
from counterd.config import read_config, state_of
from counterd.errors import InputError
from counterd.imaging.lines import LineBlock
from counterd.machine.admission import pack_objection
from counterd.machine.daemon import Daemon
from counterd.machine.interfaces import Event, StreamStarted
from counterd.machine.systemd import notify
from counterd_drivers.stream.recording import Recorder

log = structlog.get_logger()


def run(
    config: options.Config,
    state: options.MachineState = None,
    pack: Annotated[
        list[str] | None,
        Option("--pack", help="In place of the configuration's. It repeats, or takes USD,EUR.", metavar="PACK"),
    ] = None,
    record: Annotated[Path | None, Option(help="Record the sensor's lines in this new file.", metavar="FILE")] = None,
) -> None:
    """Run the daemon on a machine. SIGTERM or Ctrl-C lets the notes in flight land, and ends it."""
    settings = read_config(config).with_packs(pack)
    packs = configured_packs(settings, state_of(settings, state))
    if packs and settings.authenticate and (objection := packs.objection(pack_objection)):
        raise InputError(objection)
    if settings.transport.verdict_budget_ms <= 0:
        raise InputError(
            f"{config}: a note reaches the first gate before it can be judged; slow the belt or move the gate"
        )
    configure_logging(logging.INFO, queued=True)
    with ExitStack() as stack:
        app = stack.enter_context(open_machine(settings, packs, state_of(settings, state), remember_pack=True))
        app.attach_hosts()
        if settings.panel:
            log.info("panel", url=app.attach_panel(settings.panel).url)
        if record:
            _record(app.daemon, stack.enter_context(closing(Recorder(record))))
        asyncio.run(_serve(app))


def _record(daemon: Daemon, recorder: Recorder) -> None:
    described = None

    def on_event(event: Event) -> None:
        nonlocal described
        if isinstance(event, LineBlock) and daemon.controller.wants_lines and daemon.inspector.stream:
            if described is not daemon.inspector.references:
                recorder.add(StreamStarted(daemon.inspector.stream, described := daemon.inspector.references))
            recorder.add(event)

    daemon.on_event.append(on_event)


async def _serve(app: App) -> None:
    daemon, stopping = app.daemon, asyncio.Event()
    on_interrupt(stopping.set)
    async with daemon.running():
        await app.devices_answered()
        if daemon.inspector.stream and (fault := daemon.ledger.faults.get("wrong_sensor")):
            raise InputError(fault.detail)
        # Fed from the loop that judges notes: if that stalls, or any of its tasks dies, so does this.
        daemon.on_tick.append(lambda: notify("WATCHDOG=1"))
        notify("READY=1")
        log.info("ready", faults=list(daemon.ledger.faults))
        await stopping.wait()
        notify("STOPPING=1")
        await app.shut_down()
