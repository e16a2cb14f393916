import shutil
import signal
import tempfile
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

from rich.table import Table
from typer import Exit, Option

from counterd.cli import options
from counterd.cli.output import err, json_line, out, progress_bars, say
from counterd.errors import CheckError, InputError
from counterd.host.client import MachineError
from counterd.rig.findings import SHORTEST_LIFE_S
from counterd.rig.soak import run_soak, usual_rate

BASE_MB, MB_A_NOTE = 200, 0.02  # mostly the pictures of forgeries
GAUGES = {"daemon": "the daemon's memory", "panel": "the panel's memory", "wal": "the write-ahead log"}


def soak(
    notes: Annotated[
        int, Option(min=160, max=1_000_000, help="Notes to count, besides recounts.", metavar="N")
    ] = 50_000,
    rate: Annotated[
        float | None,
        Option(min=100, max=6000, help="Notes a minute; by default the machine's own, or 2000.", metavar="NPM"),
    ] = None,
    seed: Annotated[
        int, Option(min=0, help="Chooses the notes, and the order and moments of the mishaps.", metavar="N")
    ] = 0,
    state: Annotated[Path | None, Option(help="Keep the audit log in this new folder.", metavar="DIR")] = None,
    machine: options.Machine = None,
    json: options.Json = False,
) -> None:
    """Prove the daemon under load, on a simulated machine.

    Counts deposits with run against simulate, with an SSP host and a live panel, through forgeries, jams, unplugging,
    stalls and kills. Its attendant follows the machine's advice, and makes mistakes. Exits 1 unless the simulator's
    truth, the log, the panel and the host agree on every deposit, every late verdict was rejected, and memory and the
    write-ahead log stayed flat.
    """
    machine = machine or "basic"
    rate = rate or usual_rate(machine)
    if state and state.exists() and any(state.iterdir()):
        raise InputError(f"{state}: not empty; the soak needs a log of its own")
    folder, needed_mb = (state or Path(tempfile.gettempdir())).absolute(), BASE_MB + notes * MB_A_NOTE
    room = next(each for each in (folder, *folder.parents) if each.is_dir())
    if shutil.disk_usage(room).free < needed_mb * 1e6:
        raise InputError(f"{room}: the soak's log needs {needed_mb:,.0f} MB; use --state on a larger disk")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its processes are ended too
    err.print(f"This takes about {1 + round(1.3 * notes / rate)} min. Leave the computer otherwise idle.")
    with tempfile.TemporaryDirectory(prefix="counterd-") as name, progress_bars() as progress:
        try:
            result = run_soak(
                Path(name), state.absolute() if state else Path(name, "state"), notes, rate, seed, progress, machine
            )
        except (MachineError, TimeoutError) as error:
            raise CheckError(f"a command to the machine failed: {error}") from None
    json_line(type="soak", **result) if json else _print(result)
    raise Exit(int(bool(result["problems"])))


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items()) if count) or "none"


def _print(result: dict[str, Any]) -> None:
    pace = f"{result['rate']:,.0f} a minute, in {result['seconds'] / 60:.1f} min"
    say(f"{result['notes']:,} simulated notes in {result['deposits']} deposits at {pace}", "bold")
    say(f"Landed, recounts included: {_listed(result['landed'])}")
    say(f"Forgeries among them: {_listed(result['forgeries'])}")
    say(f"Mishaps: {_listed(result['mishaps'])}")
    say(f"The attendant's mistakes: {_listed(result['mistakes'])}")
    say(f"Recounts: {result['recounts']}. Credits in doubt: {_listed(result['reconciled'])}")

    totals = {who: Decimal(amount) for who, amount in result["totals"].items()}
    money = Table("Total", box=None)
    money.add_column("XTS", justify="right")
    money.add_row("the simulator's truth", f"{totals['truth']:,}")
    money.add_row("the log", f"{totals['log']:,}")
    money.add_row("the panel", f"{totals['panel']:,}")
    host = f"{totals['credited']:,} credited, {totals['settled']:+,} settled"
    money.add_row("the host", f"{totals['credited'] + totals['settled']:,}", host)

    gauges = Table("MB", box=None)
    for heading in ("early", "late", "most"):
        gauges.add_column(heading, justify="right")
    for name, title in GAUGES.items():
        gauges.add_row(title, *(f"{result['megabytes'][name][key]:.1f}" for key in ("early", "late", "most")))
    out.print("", money, "", gauges, "")

    if min(result["megabytes"][name]["seconds"] for name in GAUGES) < SHORTEST_LIFE_S:
        say("This soak was too short to judge whether memory grows.")

    late = result["late"]
    say("Last line to gate command, ms: " + ", ".join(f"{share} {ms}" for share, ms in result["latency_ms"].items()))
    say(f"Late verdicts: {len(late)}, of which {sum(x['stalled'] for x in late)} in deposits with a forced stall")
    if late:
        say(f"They were seen in: {_listed(Counter(x['pocket'] or 'the path, after a halt' for x in late))}")
    for problem in result["problems"]:
        say(f"WRONG: {problem}", "red")
    if not result["problems"]:
        say(f"Passed: every deposit agrees, and the log's {result['records']:,} records verify.", "bold green")
