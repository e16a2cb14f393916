"""The whole daemon on the simulated machine, in one process and in virtual time."""

import asyncio

from counterd.app import open_app
from counterd.cli.attending import feed_all
from counterd.cli.simulating import make_simulator
from counterd.config import Config
from counterd.verdict.pack_set import PackSet


class Simulated:
    def __init__(self, pack, strips, config=None):
        self.packs, self.config = pack if isinstance(pack, PackSet) else PackSet.of(pack), config or Config()
        self.landings, self.entries, self.devices = [], [], []
        self.simulator = make_simulator(self.config, paced=False, on_landing=self.landings.append)
        self.mechanism = self.simulator.mechanism
        self.mechanism.load(strips)

    def run(self, script=None, state=None):
        async def main():
            with open_app(self.config, self.packs, state, "simulation", self.simulator, self.devices) as self.app:
                self.daemon = self.app.daemon
                self.daemon.on_entry.append(self.entries.append)
                async with self.daemon.running():
                    await (script(self.app) if script else feed_all(self.app, self.mechanism))
                    await self.daemon.at_rest()

        asyncio.run(main())
        return self

    def bodies(self, kind):
        return [entry.flat() for entry in self.entries if entry.record.kind == kind]

    @property
    def reasons(self):
        return [note["reason"] for note in sorted(self.bodies("note"), key=lambda note: note["tick"])]

    @property
    def pockets(self):
        return [landing.pocket for landing in sorted(self.landings, key=lambda landing: landing.lead_tick)]
