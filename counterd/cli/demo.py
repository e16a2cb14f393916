import asyncio
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from counterd.app import App, open_app
from counterd.cli import options
from counterd.cli.attending import attend, feed_all, truth_file
from counterd.cli.browsing import open_browser
from counterd.cli.count import print_tally
from counterd.cli.live_view import LiveView
from counterd.cli.output import err, json_line
from counterd.cli.signals import on_interrupt
from counterd.cli.simulating import draw_xts, make_simulator
from counterd.config import Config, read_config
from counterd.errors import InputError
from counterd.host.ssp.service import SspSettings
from counterd.imaging.note_files import read_note
from counterd.ledger.records import BatchOpened
from counterd.machine.daemon import TICK_S
from counterd.machine.transport import Transport
from counterd.panel.messages import Simulate
from counterd.panel.process import Panel
from counterd.panel.settings import DEFAULT_PORT, PanelSettings
from counterd.verdict.pack_set import load_packs
from counterd_drivers.simulator.hands import Hands
from counterd_drivers.simulator.mechanism import Mechanism
from counterd_drivers.simulator.sheets import Truth, sheet_from_file
from counterd_drivers.simulator.working_day import MOST_DEPOSITS

FIRST_LOAD = 150
CAPACITY = {"stacker": 200, "reject": 100}


def demo(
    notes: Annotated[int | None, Option(min=1, help="Feed this many notes unattended, then exit.", metavar="N")] = None,
    deposits: Annotated[
        int | None,
        Option(min=1, max=MOST_DEPOSITS, help="Begin with N deposits, each behind its header card.", metavar="N"),
    ] = None,
    rate: options.Rate = None,
    seed: options.Seed = 0,
    state: options.ScratchState = None,
    truth: options.TruthFile = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, help=f"The panel's port; by default {DEFAULT_PORT} if free.", metavar="N")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Do not open the panel.")] = False,
    ssp_link: Annotated[
        Path | None, Option(help="Make PATH an SSP port, and feed once a host enables it.", metavar="PATH")
    ] = None,
    config: options.OptionalConfig = None,
    machine: options.Machine = None,
    serials: options.Serials = False,
    watch_list: options.WatchList = None,
    json: options.Json = False,
) -> None:
    """Count XTS, an invented currency, on a simulated machine.

    Without --notes it opens the operator's panel in the browser, and runs until Ctrl-C.
    """
    if notes and deposits:
        raise InputError("give --notes or --deposits, not both")
    settings = _settings(config, machine, ssp_link, attended=notes is None)
    settings = settings.at_rate(rate).with_serials(serials, watch_list)
    if settings.serials and not (notes and notes <= settings.simulation.distinct_notes):
        # The simulator feeds the same notes over and over.
        settings = settings.model_copy(
            update={"serials": settings.serials.model_copy(update={"reject_duplicates": False})}
        )
    packs, simulator = load_packs(settings.pack), make_simulator(settings, paced=True, seed=seed)
    mechanism = simulator.mechanism
    opened = open_app(settings, packs, state, "simulation", simulator, remember_pack=notes is None)
    with opened as app, truth_file(truth) as on_landing:
        mechanism.path.on_landing.append(on_landing)
        with err.status("Drawing notes"):
            loop = draw_xts(settings, mechanism.optics, seed, notes)
        hands = Hands(simulator, loop, np.random.default_rng([seed, 2]), settings.simulation.jams)
        # The pack last chosen may know nothing of these notes.
        known = app.daemon.inspector.packs.sha256 == packs.sha256
        if known and deposits:
            hands.do(f"day {deposits}")
        elif known:
            mechanism.load(loop.take(notes or (None if settings.ssp else FIRST_LOAD), settings.simulation.jams))
        panel = _panel(port, app, hands)
        app.attach_hosts()
        view = LiveView(f"counterd on a simulated machine; the panel is at {panel.url}")
        app.daemon.on_entry += [
            view.on_entry,
            lambda entry: hands.new_batch() if isinstance(entry.record, BatchOpened) else None,
        ]
        if not (no_browser or notes):
            open_browser(panel.url)
        with nullcontext() if json else view.shown():
            asyncio.run(_run(app, mechanism, hands, unattended=notes is not None))
    json_line(type="total", **view.tally.summary()) if json else print_tally(view.tally)


def _settings(path: Path | None, machine: str | None, ssp_link: Path | None, *, attended: bool) -> Config:
    config = read_config(path, machine)
    if attended and config.transport == Transport() and path is None and ssp_link is None:
        pockets = [pocket.model_copy(update={"capacity": CAPACITY[pocket.name]}) for pocket in config.transport.pockets]
        config = config.model_copy(
            update={"transport": Transport(pockets=pockets).with_unfit_stacker(CAPACITY["reject"])}
        )
    # A configuration's own ports lead to real hosts, which must never be credited for simulated notes.
    ssp = (
        (config.ssp or SspSettings(port=ssp_link)).model_copy(update={"port": ssp_link, "pty": True})
        if ssp_link
        else None
    )
    # With no host to credit, pictures are counted too, as not authenticated.
    return config.model_copy(update={"ssp": ssp, "control": None, "authenticate": config.authenticate and bool(ssp)})


def _panel(port: int | None, app: App, hands: Hands) -> Panel:
    async def act(wish: Simulate) -> None:
        if wish.action is not None:
            hands.do(wish.action)
            await _expect_declared(app, hands)
        elif wish.picture:
            note = await asyncio.to_thread(read_note, Path(wish.picture))
            hands.put_in([sheet_from_file(note, Truth(kind="picture"))])

    try:
        return app.attach_panel(PanelSettings(port=DEFAULT_PORT if port is None else port), act)
    except InputError:
        if port is not None:
            raise
        return app.attach_panel(PanelSettings(port=0), act)


async def _expect_declared(app: App, hands: Hands) -> None:
    if declared := hands.take_declared():
        await app.command("expect", deposits=declared)


async def _run(app: App, mechanism: Mechanism, hands: Hands, *, unattended: bool) -> None:
    async def work() -> None:
        await _expect_declared(app, hands)
        if unattended and not app.config.ssp:
            await feed_all(app, mechanism)
            return
        while unattended:
            await asyncio.sleep(TICK_S)
            with suppress(InputError):  # the host may have started the feed meanwhile
                await attend(app, mechanism.path)
        if not (app.config.ssp or mechanism.hopper_empty):
            with suppress(InputError):  # a kept state may call for something else first, which the panel shows
                await app.command("start")
        await asyncio.Event().wait()

    async with app.daemon.running():
        working = asyncio.create_task(work())
        on_interrupt(working.cancel)
        await asyncio.wait([working])
        await app.shut_down(force=unattended)
        if not working.cancelled():
            working.result()
