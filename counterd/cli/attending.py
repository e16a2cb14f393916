"""The operator of an unattended simulated machine, and the record of what really happened in it."""

import json
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from counterd.app import App
from counterd.ledger.deposit import State
from counterd.machine.advice import advise
from counterd.machine.faults import OF_THE_DISK
from counterd.machine.interfaces import PocketEmptied
from counterd.machine.situation import stopped_by_faults
from counterd_drivers.simulator.mechanism import Mechanism
from counterd_drivers.simulator.paper_path import MOST_KEPT, Landing, PaperPath


async def attend(app: App, path: PaperPath | None = None) -> None:
    """An operator who lifts notes as advised, acknowledges each fault, and empties pockets that hold the feed up.

    Without a `path`, the paper is imagined.
    """
    daemon = app.daemon
    if daemon.situation().moving:
        return
    if daemon.ledger.to_lift:
        await _lift(app, path)
    if daemon.ledger.faults and not daemon.situation().moving:
        await app.command("clear")
    now = daemon.situation()
    if now.deposit.state is State.RECOUNT_DUE and not (now.moving or now.paused):  # there is nobody to make it
        await app.command("close", force=True)
    now = daemon.situation()
    if (stop := now.ledger.stack.stop) and not (now.moving or now.paused or now.ledger.to_lift):
        if stop.why == "misfeed":
            await app.command("resume", batch=now.deposit.batch)
        else:  # there is nobody to say whose the notes are, so they are kept apart
            await app.command("open", reference=f"unnamed {now.ledger.next_batch}", close=True)
    now = daemon.situation()
    if now.hold and not (now.moving or now.ledger.to_lift):
        for pocket in now.transport.by_name:
            if path:
                path.empty(pocket)
            daemon.handle(PocketEmptied(pocket))


async def _lift(app: App, path: PaperPath | None) -> None:
    now = app.daemon.situation()
    pocket = now.transport.resting
    if path:
        path.lift(advise(now).sheets)
    if now.ledger.load(pocket).pieces <= len(now.ledger.to_lift):
        app.daemon.handle(PocketEmptied(pocket))
    await app.command("lifted")


async def see_out(app: App, path: PaperPath | None = None) -> None:
    """Until the run has ended, through every stop of a single pocket."""
    await app.daemon.at_rest()
    while (now := app.daemon.situation()).moving or now.paused or now.ledger.to_lift:
        await attend(app, path)
        await app.daemon.at_rest()
        if app.daemon.ledger.faults.keys() & OF_THE_DISK:
            raise stopped_by_faults(app.daemon.ledger)


async def feed_all(app: App, mechanism: Mechanism) -> None:
    while not mechanism.hopper_empty:
        await attend(app, mechanism.path)
        if app.daemon.ledger.faults:
            raise stopped_by_faults(app.daemon.ledger)
        await app.command("start", again=False)
        await see_out(app, mechanism.path)
    await attend(app, mechanism.path)


class _TruthFile:
    """A line for each sheet, as it lands. The line of one that is lifted off again is corrected."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._latest: deque[tuple[int, dict[str, str | None]]] = deque(maxlen=MOST_KEPT)  # with where each begins
        self._size = 0

    def add(self, landing: Landing) -> None:
        truth = landing.truth
        lines = [{"currency": truth.currency, "value": truth.value, "kind": truth.kind, "landed": landing.pocket}]
        if truth.reference:
            lines[0]["reference"] = truth.reference
        if landing.lifted_from:
            if not self._file.seekable():
                return  # a pipe cannot be corrected, and has had its line
            while (earlier := self._latest.pop())[1]["landed"] != landing.lifted_from:
                lines.insert(1, earlier[1])
            self._size = self._file.seek(earlier[0])
        for line in lines:
            self._latest.append((self._size, line))
            self._size += self._file.write(json.dumps(line) + "\n")
        if landing.lifted_from and len(landing.pocket) < len(landing.lifted_from):
            self._file.truncate()


@contextmanager
def truth_file(path: Path | None) -> Iterator[Callable[[Landing], None]]:
    if path is None:
        yield lambda _: None
        return
    with path.open("w", buffering=1) as file:
        yield _TruthFile(file).add
