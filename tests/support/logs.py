"""A small log with a bit of everything, and ways to read and to spoil it."""

import sqlite3
from contextlib import closing

import numpy as np

from counterd.audit import schema
from counterd.audit.reader import Filter, read_log
from counterd.machine.clerk import Clerk
from counterd.machine.commands import Caller
from counterd.machine.interfaces import PocketEmptied
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.xts.mint import Mint
from tests.support.simulated import Simulated

REFERENCE = '=HYPERLINK("x")<script>'


def shift(xts, state):
    """Two batches. The first has a reference, an operator, three forgeries and a double."""
    rng = np.random.default_rng(3)
    mint, feeder = Mint(rng), Feeder(Optics(), rng)
    kinds = ["genuine", "toner", "genuine", "no_thread", "raised", "genuine"]
    strips = [feeder.pick(mint.note("20", kind=kind, wear=0.1)) for kind in kinds]
    rig = Simulated(xts, [*strips, feeder.pick(mint.note("5"), "double")])

    async def script(app):
        await app.dispatcher.execute(
            "open", {"reference": REFERENCE, "expected": "70"}, Caller("operator", "panel", "Zoë")
        )
        await app.dispatcher.execute("start", {}, Caller("operator", "panel", "Zoë"))
        await app.daemon.at_rest()
        await app.command("close")
        for pocket in ("stacker", "reject"):
            app.daemon.handle(PocketEmptied(pocket))
        rig.mechanism.load(strips[:1])
        await app.dispatcher.execute("start", {}, Caller("operator", "panel", "ben"))
        await app.daemon.at_rest()
        await app.finish()

    rig.run(script, state)


def sql(state, script):
    with closing(sqlite3.connect(state / "audit.db")) as database:
        database.create_function("leaf", 4, schema.record_hash)
        database.executescript(script)


def write(store, *written):
    clerk = Clerk(store.recover())
    for record in written:
        clerk.write(record)
    store.write(clerk.unwritten)


def notes(state, **wanted):
    with read_log(state) as log:
        return list(log.entries(Filter(kind="note", **wanted)))


def latest(state):
    with read_log(state) as log:
        return log.checkpoint()
