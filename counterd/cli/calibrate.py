import asyncio
import sys
from typing import Annotated

from typer import Exit, Option

from counterd.app import App, open_for_service
from counterd.cli import options
from counterd.cli.output import err, say
from counterd.config import read_config
from counterd.errors import InputError
from counterd.imaging.calibration import Finding
from counterd.ledger.records import Calibrated
from counterd.machine.clerk import Signature


def calibrate(
    config: options.Config,
    state: options.MachineState = None,
    yes: Annotated[bool, Option("--yes", help="Do not wait for a person to lay the white card.")] = False,
) -> None:
    """Take the sensor's dark and white references. Reports dead pixels, dirt and fading lamps."""
    settings = read_config(config)
    with open_for_service(settings, state) as app:
        findings, kept = asyncio.run(_calibrate(app, ask=not (yes or settings.simulated)))
    for finding in findings:
        say(finding.text, "red" if finding.disqualifies else "yellow")
    say("Calibration saved." if kept else "Not saved: put that right, and calibrate again.", "bold")
    raise Exit(int(not kept))


async def _calibrate(app: App, *, ask: bool) -> tuple[list[Finding], bool]:
    async def instruct(step: str) -> None:
        if ask:
            err.print(f"{step}, then press Enter.")
            if not await asyncio.to_thread(sys.stdin.readline):
                raise InputError("nobody answered; with --yes it does not ask")

    async with app.daemon.running():
        await app.devices_answered()
        faults = app.daemon.ledger.faults
        if missing := [faults[name] for name in ("sensor_lost", "board_lost") if name in faults]:
            raise InputError(f"{missing[0].advice} ({missing[0].detail})")
        await instruct("Clear the paper path and close the cover")
        await app.workshop.take_empty_path()
        await instruct("Lay the white card over the sensor")
        findings, kept = await app.workshop.take_card()
        texts = [finding.text for finding in findings]
        app.daemon.write(Calibrated(kept=kept, findings=texts), Signature(None, "command_line"))
        await app.daemon.at_rest()
        return findings, kept
