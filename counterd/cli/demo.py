import asyncio
from pathlib import Path
from typing import Annotated

from typer import Option

from counterd.cli import options
from counterd.cli.count import print_tally
from counterd.cli.live_view import LiveView
from counterd.cli.output import err, json_line
from counterd.cli.wiring import draw_xts, feed_all, make_simulator, on_interrupt, open_daemon, truth_file
from counterd.config import read_config
from counterd.machine.daemon import Daemon
from counterd.verdict.pack import load_pack
from counterd_drivers.simulator.mechanism import Mechanism


def demo(
    notes: Annotated[int | None, Option(min=1, help="Feed this many notes unattended, then exit.")] = None,
    rate: options.Rate = None,
    seed: options.Seed = 0,
    state: options.ScratchState = None,
    truth: Annotated[Path | None, Option(help="Write what the simulator really fed, and where it landed.")] = None,
    config: options.OptionalConfig = None,
    json: options.Json = False,
) -> None:
    """Run the daemon on a simulated machine loaded with XTS, an invented currency."""
    settings = read_config(config).at_rate(rate)
    pack = load_pack(settings.pack)
    view = LiveView(f"counterd: simulated machine, {settings.transport.notes_per_minute:,.0f} notes a minute")
    with truth_file(truth) as on_landing:
        simulator = make_simulator(settings, paced=True, seed=seed, on_landing=on_landing)
        with open_daemon(settings, pack, state, "simulation", simulator) as daemon:
            with err.status("Drawing notes"):
                loop = draw_xts(settings, simulator.mechanism.optics, seed, notes)
            simulator.mechanism.load(loop.take(notes, settings.simulation.jams))
            daemon.on_entry.append(view.on_entry)
            if json:
                asyncio.run(_run(daemon, simulator.mechanism))
                json_line(type="total", **view.tally.summary())
            else:
                with view.shown():
                    asyncio.run(_run(daemon, simulator.mechanism))
                print_tally(view.tally)


async def _run(daemon: Daemon, mechanism: Mechanism) -> None:
    async with daemon.running():
        operator = asyncio.create_task(feed_all(daemon, mechanism))
        on_interrupt(operator.cancel)
        await asyncio.wait([operator])
        await daemon.finish()
        if not operator.cancelled():
            operator.result()
