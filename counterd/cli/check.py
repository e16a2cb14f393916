import asyncio
import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from typer import Exit

from counterd.app import open_driver, pack_objections
from counterd.audit import health
from counterd.cli import options
from counterd.cli.output import json_line, say
from counterd.config import Config, read_config, state_of
from counterd.errors import InputError
from counterd.imaging.calibration import read_calibration
from counterd.machine.admission import pack_objection, stream_objection
from counterd.machine.interfaces import Connected, Disconnected, Event, StreamStarted
from counterd.machine.ports import SerialSettings, describe, open_serial
from counterd.machine.workshop import refuse_shadowing
from counterd.panel.process import listen
from counterd.panel.users import Users
from counterd.verdict.pack import load_pack

PATIENCE_S = 6
LEAST_BUDGET_MS = 5


def check(config: options.Config, state: options.MachineState = None, json: options.Json = False) -> None:
    """Try the configuration and each device, and say what is wrong. Nothing moves."""
    settings = read_config(config)
    folder = state_of(settings, state)
    checks: dict[str, Callable[[], str]] = {
        "pack": partial(_pack, settings, folder),
        "state": partial(_state, settings, folder),
        "sensor": partial(_sensor, settings, folder),
        "board": partial(_board, settings),
    }
    checks |= {
        name: partial(_port, port) for name, port in (("ssp", settings.ssp), ("control", settings.control)) if port
    }
    checks |= {"panel": partial(_panel, settings, folder)} if settings.panel else {}
    failed = False
    for name, attempt in checks.items():
        try:
            good, finding = True, attempt()
        except (InputError, OSError) as error:
            good, finding, failed = False, str(error), True
        if json:
            json_line(type="check", name=name, ok=good, finding=finding)
        else:
            say(f"{'ok' if good else 'WRONG':<6}{name:<8}{finding}", None if good else "red")
    raise Exit(int(failed))


def _pack(config: Config, state: Path) -> str:
    refuse_shadowing(config.pack, state)
    manifest = load_pack(config.pack).manifest
    objections = [pack_objection, *pack_objections(config)] if config.authenticate else pack_objections(config)
    for objection_to in objections:
        if objection := objection_to(manifest):
            raise InputError(objection)
    return f"{manifest.name}, {len(manifest.designs)} designs{'' if config.authenticate else ', not authenticating'}"


def _state(config: Config, state: Path) -> str:
    existing = next(folder for folder in (state.absolute(), *state.absolute().parents) if folder.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise InputError(f"{existing}: not a folder that this user can write")
    if (free_mb := shutil.disk_usage(existing).free / 1e6) < config.audit.min_free_mb:
        raise InputError(f"{state}: only {free_mb:.0f} MB are free")
    if not health.is_new(state):
        health.examine(state, config.machine, "simulation" if config.simulated else "hardware")
    return f"{state}, {free_mb:,.0f} MB free"


async def _listen_to(driver: Any, linger_s: float = 0) -> list[Event]:
    events: list[Event] = []
    answered = asyncio.Event()

    def deliver(event: Event) -> None:
        if isinstance(event, Connected | Disconnected | StreamStarted):
            events.append(event)
        if isinstance(event, Connected | Disconnected):
            answered.set()

    running = asyncio.create_task(driver.run(deliver))
    await asyncio.wait(
        [running, asyncio.create_task(answered.wait())], timeout=PATIENCE_S, return_when="FIRST_COMPLETED"
    )
    await asyncio.sleep(linger_s)
    running.result() if running.done() else running.cancel()
    if not events:
        raise InputError("no answer")
    if lost := [event.cause for event in events if isinstance(event, Disconnected)]:
        raise InputError(lost[0])
    return events


def _sensor(config: Config, state: Path) -> str:
    events = asyncio.run(_listen_to(open_driver(config, "sensor")))
    started = next(event for event in events if isinstance(event, StreamStarted))
    stream, stored = started.stream, read_calibration(state)
    manifest = load_pack(config.pack).manifest if config.authenticate else None
    if objection := stream_objection(stream, simulated=config.simulated, authenticating_with=manifest):
        raise InputError(objection)
    if not (started.calibration or (stored and stored.fits(stream))):
        raise InputError("it has no calibration; run counterd calibrate")
    return f"{stream.sensor}, {stream.channels} channels, {stream.width} pixels at {stream.dpi} dpi"


def _board(config: Config) -> str:
    board = open_driver(config, "board")
    asyncio.run(_listen_to(board, linger_s=0.6))
    round_trip_ms = getattr(board, "round_trip_s", 0) * 1000
    budget_ms = config.transport.verdict_budget_ms - round_trip_ms
    finding = f"round trip {round_trip_ms:.1f} ms, which leaves {budget_ms:.1f} ms to judge the widest note"
    if budget_ms < LEAST_BUDGET_MS:
        raise InputError(f"{finding}; slow the belt, move the gate, or use a quicker link")
    return finding


def _port(settings: SerialSettings) -> str:
    try:
        with ExitStack() as resources:
            open_serial(settings, resources)
    except OSError as error:
        raise InputError(f"{settings.port}: {describe(error)}") from None
    return f"{settings.port} opens"


def _panel(config: Config, state: Path) -> str:
    assert config.panel is not None
    with closing(listen(config.panel)):
        users = len(Users.read(state).users)
    return f"port {config.panel.port} is free; " + (f"{users} users" if users else "add a login with counterd user add")
