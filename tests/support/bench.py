"""The daemon's logic in virtual time, with a real log, and paper that needs no scanning."""

import asyncio
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from counterd.audit.archive import LogArchive
from counterd.audit.reader import Filter, read_log
from counterd.audit.store import Store
from counterd.audit.summaries import summarise_batch
from counterd.host.outbox import Outbox
from counterd.ledger import records
from counterd.ledger.serials import SerialIndex
from counterd.machine import interfaces as hardware
from counterd.machine.clerk import Clerk
from counterd.machine.commands import Caller
from counterd.machine.controller import Controller
from counterd.machine.daemon import Daemon
from counterd.machine.dispatcher import Dispatcher
from counterd.machine.passage import Passage
from counterd.machine.situation import HostWishes
from counterd.machine.transport import Pocket, Transport
from counterd.machine.workshop import Workshop
from counterd.verdict.fitness.grading import Fitness
from counterd.verdict.manifest import Design
from counterd.verdict.reasons import Reason
from counterd.verdict.serials.reader import Serial
from counterd.verdict.verdict import Verdict
from counterd_drivers.simulator.paper_path import JAMMED, REMOVED, Flight, PaperPath

DESIGNS = [
    Design(currency=currency, value=value, series=series)
    for currency in ("EUR", "USD")
    for value in (5, 10, 20, 50)
    for series in ("first", "europa")
]
STEP_MM = 40
SUPERVISOR = Caller("supervisor", "control")


@dataclass(eq=False)
class Note:
    value: int
    direction: str = "A"
    series: str = "first"
    forged: bool = False
    serial: str | None = None
    fitness: str = "fit"
    currency: str = "EUR"
    refused: Reason | None = None  # a good note that the machine does not take, or misfeeds

    def verdict(self):
        if self.refused:
            return Verdict(self.refused)
        design = next(x for x in DESIGNS if (x.currency, x.value, x.series) == (self.currency, self.value, self.series))
        verdict = Verdict(None, design, self.direction, "genuine", fitness=Fitness(self.fitness, [], []))
        if self.forged:
            verdict = replace(verdict, reason=Reason.SUSPECT, authenticity="suspect")
        return replace(verdict, serial=self.serial and Serial(self.serial, np.zeros((1, 2, 2), np.uint8)))


@dataclass(eq=False)
class Card:
    reference: str
    readable: bool = True

    def verdict(self):
        return Verdict(Reason.CARD, card=self.reference) if self.readable else Verdict(Reason.UNREADABLE_CARD)


def notes(*values):
    """A number is a good note, and a text is a header card."""
    return [{int: Note, str: Card}.get(type(each), lambda sheet: sheet)(each) for each in values]


class NoInspector:
    """The bench hands over verdicts itself."""

    watch_list = packs = None

    def __init__(self, currencies):
        self.denominations = list(dict.fromkeys(x.denomination for x in DESIGNS if x.currency in currencies))

    def status(self):
        return {}

    def forget_note(self):
        pass

    def objection_to(self, packs):
        return None


class Bench:
    def __init__(
        self,
        state,
        stackers=1,
        *,
        capacity=None,
        takes=(),
        currencies=("EUR",),
        host=None,
        senses=True,
        resting="reject",
        suspects=False,
    ):
        """`host` is None, "owner" or "listener". Without `senses`, no pocket can tell that it was emptied.

        The pocket without a gate is "reject", or the last "stacker", or the only one: "single".
        """
        pockets = [
            Pocket(name=f"s{n}", kind="stacker", gate_mm=200 + 100 * n, sensor_mm=260 + 100 * n, capacity=capacity)
            for n in range(stackers)
        ]
        pockets[-1] = pockets[-1].model_copy(update={"takes": list(takes)})
        reject = Pocket(name="reject", kind="reject", sensor_mm=460)
        if suspects:
            pockets.append(Pocket(name="suspects", kind="reject", gate_mm=390, sensor_mm=450))
        if resting != "reject":
            last = pockets[-1]
            reject = reject.model_copy(update={"gate_mm": last.gate_mm, "sensor_mm": last.sensor_mm})
            pockets[-1] = last.model_copy(update={"gate_mm": None, "sensor_mm": 460})
        self.transport = Transport(pockets=pockets[-1:] if resting == "single" else [*pockets, reject])
        self.state, self.currencies, self.host, self.senses = state, currencies, host, senses
        self.path, self.hopper = PaperPath(self.transport, 1), []
        self.piles = {name: [] for name in (*self.transport.by_name, JAMMED, REMOVED)}
        self.path.on_landing.append(self.on_landing)
        self.misfeeds = []  # for the next picks: None, "double", "triple", "chained", "too_close" or "unseen"
        self.landed_with = {}  # by sheet: the leading edge of the piece that it was last part of
        self.vetoes = {}  # by note: the detector, and after how many mm
        self.unentered, self.verdicts, self.next_pick, self.sent = [], {}, 120, []
        self.tick, self.running, self.feeding, self.unscanned, self.lag = 0, False, False, [], 0
        self.on_entry = []
        self.verdict_lag = 0  # in mm, as `lag` is for commands
        self.disk_full, self.credited, self._requests = False, {}, count()
        self.loop = asyncio.new_event_loop()
        self.store = Store(state, "bench", "simulation")
        self.store._database.execute("PRAGMA synchronous = OFF")  # a power cut here loses whole writes only
        self.boot()

    def close(self):
        self.store.close()
        self.loop.run_until_complete(self.loop.shutdown_default_executor())
        self.loop.close()

    def boot(self):
        self.reported_empty = set()  # so the daemon knows that these have a sensor
        self.clerk = clerk = Clerk(self.store.recover(), SerialIndex())
        with read_log(self.state) as log:
            for batch in clerk.ledger.resumable:
                for entry in log.entries(Filter(batch=batch, kind="note")):
                    clerk.serials.add(entry)
        self.controller = Controller(self.transport, clerk, authenticate=True)
        clerk.write(records.Started(batch=0, version="bench"))
        self.daemon = Daemon(clerk, self.controller, NoInspector(self.currencies), self, self)
        self.daemon.on_entry += [lambda entry: [listener(entry) for listener in self.on_entry]]
        workshop = Workshop(self.daemon, self.state, LogArchive(self.state), paper_transmission=0.45)
        self.dispatcher, self.outbox = Dispatcher(self.daemon, workshop), Outbox(self.daemon, "ssp")
        self.sense()
        if self.host:
            self.outbox.doubt("the daemon restarted")
            self.outbox.announce(self.daemon.inspector.denominations)
            self.daemon.set_host(HostWishes(wants=True if self.host == "owner" else None))
        self.tell()

    def sense(self):
        """As a board does when a session begins."""
        for pocket in self.transport.by_name:
            if self.senses and not self.piles[pocket]:
                self.reported_empty.add(pocket)
                self.daemon.handle(hardware.PocketEmptied(pocket))
        self.daemon.handle(hardware.HopperSensed(bool(self.hopper)))

    # The daemon's journal and board.

    def wake(self, *, urgent):
        pass

    def sync(self):
        postbox = self.daemon.postbox()
        while group := postbox.unwritten():
            if self.disk_full:
                postbox.not_written()
                postbox.condition("disk_full", "no room")
                return
            postbox.written(self.store.write(group))
            postbox.condition("disk_full", None)

    def send(self, command):
        self.sent.append(command)
        match command:
            case hardware.Feed(on):
                if on:
                    self.path.resume()
                self.feeding, self.running = on, self.running or on
            case hardware.Pause(tick):
                self.path.pause(tick, self.tick + self.lag)
            case hardware.Resume(picking, pause_tick):
                self.path.resume(pause_tick)
                self.feeding, self.running = picking, True
            case _:
                for refusal in self.path.steer(command, self.tick + self.lag):
                    self.controller.on_device(refusal)

    def tick_now(self):
        return self.tick

    def on_landing(self, landing):
        if landing.lifted_from:
            self.piles[landing.lifted_from].pop()
        self.piles[landing.pocket].append(landing.sheet)
        self.landed_with[landing.sheet] = landing.lead_tick

    # What people and the world do.

    def command(self, name, /, caller=SUPERVISOR, **arguments):
        task = self.loop.create_task(self.dispatcher.execute(name, arguments, caller))

        async def drive():
            while not task.done():
                await asyncio.sleep(0)
                self.sync()

        self.loop.run_until_complete(drive())
        return task.result().reply

    def new_request(self, caller=SUPERVISOR):
        return replace(caller, request=f"request {next(self._requests)}")

    def tell(self, *events, sync=True):
        for event in events:
            self.daemon.handle(event)
        self.daemon.flush()
        if sync:
            self.sync()

    def step(self, *, sync=True):
        self.tick += STEP_MM
        if self.path.pause_tick is not None:
            self.tick = max(min(self.tick, self.path.pause_tick), self.path.tick)
        if self.feeding and self.hopper and self.tick >= self.next_pick:
            self.pick(self.tick + 40)
            self.tell(hardware.HopperSensed(bool(self.hopper)), sync=sync)
        self.scan()
        self.tell(sync=sync)
        events = self.path.move_to(self.tick)
        if hardware.Halted("jam") in events:
            self.halt()
        self.tell(*events, hardware.BeltAt(self.tick), sync=sync)
        if self.path.paused:
            self.running = False
            self.tell(hardware.BeltPaused(self.tick), sync=sync)
        elif self.running and not self.path.busy and not (self.feeding and self.hopper):
            self.running = self.feeding = False
            self.tell(hardware.BeltStopped(self.tick, not self.hopper), sync=sync)

    def pick(self, lead):
        misfeed = self.misfeeds.pop(0) if self.misfeeds else None
        wanted = {"double": 2, "triple": 3, "chained": 2, "too_close": 2}.get(misfeed, 1)
        sheets, self.hopper = tuple(self.hopper[:wanted]), self.hopper[wanted:]
        if misfeed == "too_close":
            flights = [Flight(lead + 73 * n, lead + 73 * n + 70, (sheet,)) for n, sheet in enumerate(sheets)]
        else:
            flights = [Flight(lead, lead + (130 if misfeed == "chained" else 70), sheets)]
        for flight in flights:
            together = Verdict(Reason.CHAINED if misfeed == "chained" else Reason.DOUBLE)
            self.verdicts[flight.lead_tick] = together if len(flight.sheets) > 1 else flight.sheets[0].verdict()
            if flight.sheets[0] in self.vetoes:
                self.path.veto(flight, *self.vetoes.pop(flight.sheets[0]))
        self.path.flights += flights
        if misfeed != "unseen":
            self.unentered += flights
        self.next_pick = flights[-1].trail_tick + 10

    def scan(self):
        """As the scanner does: each leading edge, and then that note's verdict."""
        while True:
            if self.unscanned and self.unscanned[0].trail_tick + self.verdict_lag <= self.tick:
                flight = self.unscanned.pop(0)
                passage = Passage(flight.lead_tick, flight.trail_tick, self.verdicts.pop(flight.lead_tick))
                self.controller.on_verdict(passage, self.tick)
            elif not self.unscanned and self.unentered and self.unentered[0].lead_tick <= self.tick:
                self.unscanned.append(flight := self.unentered.pop(0))
                self.controller.on_leading_edge(flight.lead_tick, self.tick)
            else:
                break
        self.controller.on_lines(self.tick - self.verdict_lag)

    def steps(self, number, *, sync=True):
        for _ in range(number):
            if self.running:
                self.step(sync=sync)

    def halt(self, run_on_steps=0):
        """The belt stops, perhaps after running on unseen."""
        self.path.move_to(self.tick + run_on_steps * STEP_MM)
        self.tick = max(self.tick, self.path.tick)
        self.path.clear_by_hand()
        self.running, self.feeding, self.unscanned, self.unentered = False, False, [], []

    def pull_the_plug(self, run_on_steps=0):
        self.halt(run_on_steps)
        self.boot()

    def load(self, *pile):
        self.hopper += notes(*pile)
        self.tell(hardware.HopperSensed(bool(self.hopper)))
        return self

    def load_in_front(self, *pile):
        self.hopper[:0] = notes(*pile)
        return self.load()

    def top_pieces(self, pile, pieces):
        """Takes them off it. Sheets that landed together are one piece."""
        edges, taken = list(dict.fromkeys(self.landed_with[sheet] for sheet in reversed(pile)))[:pieces], []
        while pile and self.landed_with[pile[-1]] in edges:
            taken.insert(0, pile.pop())
        return taken

    def put_back(self):
        """As the advice of that name says."""
        advice = self.status["advice"]
        assert advice["step"] == "put_back"
        (pocket,) = advice["places"]
        taken = self.top_pieces(self.piles[pocket], advice["sheets"])
        if taken and not self.piles[pocket]:
            self.piles[pocket] = taken
            self.take(pocket)
        return self.load_in_front(*taken)

    def unload(self):
        pile, self.hopper = self.hopper, []
        self.tell(hardware.HopperSensed(False))
        return pile

    def take(self, pocket):
        pile, self.piles[pocket] = self.piles[pocket], []
        self.path.empty(pocket)
        if pile and pocket in self.transport.by_name and self.senses:
            self.reported_empty.add(pocket)
            self.tell(hardware.PocketEmptied(pocket))
        return pile

    def lift(self, sheets):
        """Top first."""
        self.path.lift(sheets)
        if self.piles[REMOVED] and not self.piles[self.transport.resting] and self.senses:
            self.reported_empty.add(self.transport.resting)
            self.tell(hardware.PocketEmptied(self.transport.resting))
        return self.take(REMOVED)

    def drop(self, note, pocket):
        self.piles[pocket].append(note)
        self.tell(hardware.PocketSeen(pocket, self.tick))

    def run(self, *pile, **arguments):
        self.load(*pile).command("start", **arguments)
        return self.run_out()

    def run_out(self):
        while self.running:
            self.step()
        return self

    def poll(self, *, confirm=True):
        """The host fetches its credits."""
        if not self.disk_full:
            self.outbox.confirm()
            self.outbox.offer(1000)
            self.tell()
            if confirm:
                self.credited |= self.outbox.credits.offered
                self.outbox.confirm()
            else:
                self.outbox.doubt("the reply was lost")
            self.tell()
        return sum(denomination.value for denomination in self.credited.values())

    # What can be seen.

    @property
    def status(self):
        return self.daemon.status()

    @property
    def deposit(self):
        return self.daemon.ledger.deposit

    @property
    def hold(self):
        hold = self.daemon.situation().hold
        return hold and hold.name

    def values(self, pocket):
        return [sheet.reference if isinstance(sheet, Card) else sheet.value for sheet in self.piles[pocket]]

    def deposits(self):
        """Each folded from its own records alone, as reports and an office do."""
        with read_log(self.state) as log:
            return [summarise_batch(log, batch)[0] for batch in range(1, self.daemon.on_disk.next_batch)]

    def records(self, kind):
        with read_log(self.state) as log:
            return [log.shown(entry) for entry in log.entries(Filter(kind=kind))]


def open_bench(state, *arguments, **options):
    return closing(Bench(state, *arguments, **options))
