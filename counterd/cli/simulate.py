import asyncio
import gc
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from counterd.cli import options
from counterd.cli.attending import truth_file
from counterd.cli.output import complain, err, say
from counterd.cli.signals import on_interrupt
from counterd.cli.simulating import draw_xts, make_simulator
from counterd.config import machine_file, read_config
from counterd.errors import InputError
from counterd_drivers.board.driver import SerialBoard
from counterd_drivers.simulator.hands import HELP, Hands
from counterd_drivers.simulator.server import Server
from counterd_drivers.stream.sensor import StreamSensor


def simulate(
    config: Annotated[
        Path | None, Option(help="Appear where this configuration expects its sensor and board.", metavar="FILE")
    ] = None,
    machine: options.Machine = None,
    notes: Annotated[int, Option(min=0, help="Notes in the hopper at first.", metavar="N")] = 500,
    rate: options.Rate = None,
    seed: options.Seed = 0,
    truth: options.TruthFile = None,
    link_delay_ms: Annotated[
        float, Option(min=0, max=150, help="Delay commands to the board, as some adapters do.", metavar="X")
    ] = 0,
) -> None:
    """Simulate the sensor and the board, for run to connect to. Takes commands on standard input: try help."""
    with ExitStack() as stack:
        if config is None:
            config = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="counterd-"))) / "machine.yaml"
            config.write_bytes(machine_file(machine or "basic").read_bytes())
        settings = read_config(config, machine).at_rate(rate)
        sensor, board = settings.sensor[0] if len(settings.sensor) == 1 else None, settings.board
        if not (
            settings.simulated and isinstance(sensor, StreamSensor.Settings) and isinstance(board, SerialBoard.Settings)
        ):
            raise InputError(f"{config}: it must say simulated: true, and use one stream and one serial driver")
        for path in (sensor.path, board.port):
            path.parent.mkdir(parents=True, exist_ok=True)
        simulator = make_simulator(settings, paced=True, seed=seed, alone=True)
        server = Server(simulator, sensor.path, board.port, link_delay_ms / 1000)
        simulator.mechanism.path.on_landing.append(stack.enter_context(truth_file(truth)))
        with err.status("Drawing notes"):
            loop = draw_xts(settings, simulator.mechanism.optics, seed)
        hands = Hands(simulator, loop, np.random.default_rng([seed, 2]), settings.simulation.jams)
        hands.do(f"load {notes}")
        gc.freeze()  # a real sensor does not pause to collect garbage
        asyncio.run(_serve(server, hands, config))


def _print_declared(declared: dict[str, dict[str, str]]) -> None:
    """As a CSV file that the panel takes."""
    if declared:
        say("reference,amount,currency")
    for reference, amounts in declared.items():
        for currency, amount in amounts.items():
            say(f"{reference},{amount},{currency}")


async def _serve(server: Server, hands: Hands, config: Path) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()

    def obey(line: str) -> None:
        try:
            match line.split():
                case ["plug" | "unplug" as action, device]:
                    getattr(server, action)(device)
                case ["help"] | []:
                    say(f"{HELP}\nplug|unplug sensor|board")
                case _:
                    hands.do(line)
                    _print_declared(hands.take_declared())
            say("ok")
        except InputError as error:
            complain(error)

    def listen() -> None:
        # Unbuffered, as a daemon thread must not hold a buffer's lock when the interpreter exits.
        with suppress(OSError, RuntimeError), open(0, "rb", buffering=0, closefd=False) as commands:
            for line in commands:
                loop.call_soon_threadsafe(obey, line.decode(errors="replace"))

    serving = asyncio.create_task(server.run(ready))
    on_interrupt(serving.cancel)
    await asyncio.wait([serving, asyncio.create_task(ready.wait())], return_when=asyncio.FIRST_COMPLETED)
    if not serving.done():
        say(f"Ready. In another terminal: counterd run --config {config}")
        threading.Thread(target=listen, daemon=True).start()
    try:
        await serving
    except asyncio.CancelledError:
        return
    except ExceptionGroup as group:
        raise group.exceptions[0] from None
