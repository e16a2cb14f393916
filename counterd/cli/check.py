import asyncio
import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from counterd.app import configured_packs, open_board, open_sensors, pack_objections
from counterd.audit import health
from counterd.cli import options
from counterd.cli.check_feed import Finding, feed_findings, listed
from counterd.cli.output import json_line, say
from counterd.config import Config, read_config, state_of
from counterd.errors import CheckError, InputError
from counterd.imaging.calibration import read_calibration
from counterd.imaging.lines import StreamInfo
from counterd.machine.admission import blindness, pack_objection, stream_objection, width_objection
from counterd.machine.interfaces import Connected, Disconnected, Event, StreamStarted
from counterd.machine.ports import SerialSettings, describe, open_serial
from counterd.office.credentials import read_credential
from counterd.office.remote import RemoteOffice
from counterd.panel.listening import listen
from counterd.panel.users import Users
from counterd.verdict.pack_set import PackSet, load_packs

PATIENCE_S = 6
LEAST_BUDGET_MS = 5
LINGER_S = 0.6
MOST_DISCARDS = 2  # of one cause: joining a line in mid-frame spoils one


def check(
    config: options.Config,
    state: options.MachineState = None,
    feed: Annotated[
        bool, Option("--feed", help="Also pass a note, save its channels, and measure the way to the pockets.")
    ] = False,
    output: Annotated[
        Path, Option("-o", "--output", help="With --feed: the folder for the pictures.", metavar="DIR")
    ] = Path("check"),
    json: options.Json = False,
) -> None:
    """Try the configuration and each device, and say what is wrong.

    Nothing moves without --feed. For that, put a few good notes in the hopper. They are not counted, so take them out
    of the pockets afterwards.
    """
    settings = read_config(config)
    folder = state_of(settings, state)
    streams: list[StreamInfo] = []
    checks: dict[str, Callable[[], str]] = {
        "pack": partial(_pack, settings, folder),
        "state": partial(_state, settings, folder),
        "sensor": partial(_sensor, settings, folder, streams),
        "board": partial(_board, settings, streams),
    }
    checks |= {
        name: partial(_port, port) for name, port in (("ssp", settings.ssp), ("control", settings.control)) if port
    }
    checks |= {"panel": partial(_panel, settings, folder)} if settings.panel else {}
    checks |= {"office": partial(_office, settings.office.credential)} if settings.office else {}
    failed = set()
    for name, attempt in checks.items():
        try:
            _report((name, True, attempt()), json=json)
        except (InputError, OSError) as error:
            _report((name, False, str(error)), json=json)
            failed.add(name)
    # A sensor that describes itself may be fed even if no pack fits it yet.
    if feed and streams and "board" not in failed:
        for finding in asyncio.run(feed_findings(settings, folder, output)):
            _report(finding, json=json)
            name, good, _ = finding
            if not good:
                failed.add(name)
    elif feed:
        _report(("feed", False, "not tried; first mend the sensor and the board"), json=json)
    raise Exit(1 if failed else 0)


def _report(finding: Finding, *, json: bool) -> None:
    name, good, words = finding
    if json:
        json_line(type="check", name=name, ok=good, finding=words)
    else:
        say(f"{'ok' if good else 'WRONG':<6}{name:<8}{words}", None if good else "red")


def _office(path: Path) -> str:
    credential = read_credential(path)
    if path.stat().st_mode & 0o007:
        raise InputError(f"{path}: anyone on this computer can read the credential; run chmod o= on it")
    try:
        with closing(RemoteOffice(credential)) as office:
            size = office.position().size
    except CheckError as error:
        raise InputError(str(error)) from None
    return f"{credential.url} knows this machine as {credential.machine}, and has {size:,} of its records"


def _pack(config: Config, state: Path) -> str:
    packs = configured_packs(config, state)
    if packs is None:
        if not (config.panel or config.control):
            raise InputError(f"{config.pack[0]}: no such pack file, and no panel or control port to teach it from")
        return f"{config.pack[0]} is not taught yet; nothing is counted until a pack is, on the panel's Teach page"
    objections = [objection_to(packs) for objection_to in pack_objections(config)]
    if config.authenticate:
        objections.insert(0, packs.objection(pack_objection))
    if objection := next(filter(None, objections), None):
        raise InputError(objection)
    designs = sum(len(pack.manifest.designs) for pack in packs.members)
    return f"{packs.name}, {designs} designs{'' if config.authenticate else ', not authenticating'}"


def _state(config: Config, state: Path) -> str:
    existing = next(folder for folder in (state.absolute(), *state.absolute().parents) if folder.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise InputError(f"{existing}: not a folder that this user can write")
    if (free_mb := shutil.disk_usage(existing).free / 1e6) < config.audit.min_free_mb:
        raise InputError(f"{state}: only {free_mb:.0f} MB are free")
    if not health.is_new(state):
        health.examine(state, config.machine, "simulation" if config.simulated else "hardware")
    return f"{state}, {free_mb:,.0f} MB free"


async def _listen_to(driver: Any) -> list[Event]:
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
    await asyncio.sleep(LINGER_S)
    running.result() if running.done() else running.cancel()
    if not events:
        raise InputError("no answer")
    if lost := [event.cause for event in events if isinstance(event, Disconnected)]:
        raise InputError(lost[0])
    if discards := {cause: x for cause, x in getattr(driver, "discards", {}).items() if x > MOST_DISCARDS}:
        raise InputError(f"it answers, but counterd discarded {listed(discards)}")
    return events


def _sensor(config: Config, state: Path, streams: list[StreamInfo]) -> str:
    """Adds its stream to `streams`, if notes can be seen in it."""
    events = asyncio.run(_listen_to(open_sensors(config)))
    started = next(event for event in events if isinstance(event, StreamStarted))
    stream, stored = started.stream, read_calibration(state)
    if objection := blindness(stream):
        raise InputError(objection)
    calibrated = started.calibration or (stored and stored.fits(stream))
    if calibrated:
        streams.append(stream)
    packs = _packs_if_any(config)
    objection = stream_objection(stream, packs, simulated=config.simulated, authenticate=config.authenticate)
    if objection := objection or width_objection(stream, packs, config.transport.leading_edge):
        raise InputError(objection)
    if not calibrated:
        raise InputError("it has no calibration; run counterd calibrate")
    main = stream.banks[stream.main]
    return f"{stream.sensor}, {main.width_mm:.0f} mm wide at {stream.dpi} dpi: {', '.join(stream.names)}"


def _packs_if_any(config: Config) -> PackSet:
    """The pack's own line says what is wrong with it."""
    try:
        return load_packs(config.pack)
    except InputError:
        return PackSet([], b"")


def _board(config: Config, streams: list[StreamInfo]) -> str:
    board = open_board(config)
    asyncio.run(_listen_to(board))
    last_sensor_mm = max((bank.place_mm for stream in streams for bank in stream.banks), default=0)
    round_trip_ms = getattr(board, "round_trip_s", 0) * 1000
    budget_ms = (
        config.transport.verdict_budget_ms - round_trip_ms - 1000 * last_sensor_mm / config.transport.mm_per_second
    )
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
