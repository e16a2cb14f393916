"""What a person does to the simulated machine."""

import re
from collections import deque
from collections.abc import Iterable
from decimal import Decimal
from itertools import islice

from numpy.random import Generator

from counterd.errors import InputError
from counterd.machine.interfaces import Halted, HopperSensed, PocketEmptied
from counterd.verdict.fitness.limits import Limits
from counterd.verdict.manifest import Design
from counterd_drivers.board.protocol import DETECTORS
from counterd_drivers.simulator.damage import DEFECTS, damaged
from counterd_drivers.simulator.driver import Simulator
from counterd_drivers.simulator.feeder import MISFEEDS, Feeder, Strip
from counterd_drivers.simulator.looping import Loop
from counterd_drivers.simulator.paper_path import JAMMED, MOST_KEPT, REMOVED, Landing
from counterd_drivers.simulator.sheets import Sheet
from counterd_drivers.simulator.xts.mint import FORGERIES, VALUES, Mint

VETO_AFTER_MM = 40
HELP = f"""\
load N                      put N more notes in the hopper
bundle VALUE front|back N   N upright notes of one design, as for capture
pile N [VALUE...]           N genuine notes, mixed and any way up, as for capture
forge [KIND]                slip in a forgery: {", ".join(FORGERIES)}
misfeed [KIND]              {", ".join(MISFEEDS)}
damage [KIND SIZE]          slip in a damaged note: {", ".join(DEFECTS)}
jam                         jam the next note
veto [DETECTOR [MM]]        the board refuses the next note, once that is MM past the sensor: {", ".join(DETECTORS)}
lift [N|all]                take the top note, or several, off a single pocket; they join the rejected ones
dead [CHANNEL...]           these channels show nothing, as with a dead lamp; none mends them
mute [CHANNEL...]           their banks send no lines, as with a dead head
cover                       open and close the cover
stick POCKET open|shut|free make a gate stick
empty [POCKET]              take the notes out of one pocket, or all
refeed rejects|stackers|all put back in the hopper: rejected and jammed notes, the stackers' notes, or all stacked
refeed counted N            put back the last N notes that were taken out of stackers
refeed jammed               put back only what was taken out of the path
discard                     give back the rejected and jammed notes, so that refeed does not bring them
aside                       keep the hopper's, the rejected and the jammed notes aside, as before a recount
refeed aside                put those back in the hopper
drop POCKET                 put a note into a pocket by hand, past its sensor
unload                      take every note out of the hopper"""


class Hands:
    def __init__(self, simulator: Simulator, loop: Loop, rng: Generator, jams: float = 0) -> None:
        self._simulator, self._mechanism, self._loop, self._rng, self._jams = (
            simulator,
            simulator.mechanism,
            loop,
            rng,
            jams,
        )
        self._transport = self._mechanism.transport
        self._mint, self._feeder = Mint(rng, self._mechanism.optics.build), Feeder(self._mechanism.optics, rng)
        self.piles = {name: deque[Sheet](maxlen=MOST_KEPT) for name in (*self._transport.by_name, JAMMED, REMOVED)}
        self._counted, self._rejected = deque[Sheet](maxlen=MOST_KEPT), deque[Sheet](maxlen=MOST_KEPT)
        self._aside: list[Iterable[Strip]] = []
        self._mechanism.path.on_landing.append(self._on_landing)

    def do(self, line: str) -> None:
        mechanism, pockets = self._mechanism, self._transport.by_name
        match line.split():
            case ["load", count] if count.isdecimal() and len(count) < 10:
                mechanism.load(self._loop.take(int(count), self._jams))
            case ["bundle", value, "front" | "back" as face, count] if value in VALUES and count.isdecimal():
                self.put_in(self._mint.bundle(value, int(count), front=face == "front"))
            case ["pile", count, *values] if count.isdecimal() and len(count) < 6 and set(values) <= set(VALUES):
                self.put_in(self._mint.pile(int(count), values or VALUES))
            case ["forge", *kinds] if set(kinds) <= set(FORGERIES):
                mechanism.slip_in([self._feeder.pick(next(self._mint.stack(1, kinds)))])
            case ["misfeed", *kinds] if set(kinds) <= set(MISFEEDS):
                first, second = islice(self._mint.stack(), 2)
                mechanism.slip_in([self._feeder.pick(first, str(self._rng.choice(kinds or MISFEEDS)), second)])
            case ["damage"]:
                kind = str(self._rng.choice(list(DEFECTS)))
                self.do(f"damage {kind} {1.5 * (Limits().of(kind, Design(currency='XTS', value=Decimal(1))) or 0):.3f}")
            case ["damage", kind, size] if (
                kind in DEFECTS and re.fullmatch(r"[0-9]{1,4}(\.[0-9]+)?", size) and float(size)
            ):
                note = self._mint.note(str(self._rng.choice(VALUES)), wear=0.1)
                mechanism.slip_in([self._feeder.pick(damaged(note, kind, float(size), self._rng))])
            case ["jam"]:
                mechanism.slip_in([self._feeder.pick(next(self._mint.stack()), "jam")])
            case ["veto"]:
                self.do("veto magnetic")
            case ["veto", detector] if detector in DETECTORS:
                mechanism.vetoes.append((detector, VETO_AFTER_MM))
            case ["veto", detector, mm] if detector in DETECTORS and mm.isdecimal() and len(mm) < 5:
                mechanism.vetoes.append((detector, int(mm)))
            case ["lift"]:
                self._lift(1)
            case ["lift", count] if count == "all" or (count.isdecimal() and len(count) < 10):
                self._lift(None if count == "all" else int(count))
            case ["dead", *channels] if set(channels) <= set(mechanism.optics.stream().names):
                mechanism.optics.dead = set(channels)
            case ["mute", *channels] if set(channels) <= set(mechanism.optics.stream().names):
                mechanism.optics.mute = set(channels)
            case ["cover"]:
                mechanism.halt()
                self._simulator.tell(Halted("cover_opened"))
            case ["stick", pocket, "free"] if pocket in pockets:
                mechanism.path.stuck.pop(pocket, None)
            case ["stick", pocket, "open" | "shut" as how] if pocket in pockets:
                mechanism.path.stuck[pocket] = how == "open"
            case ["empty", *names] if set(names) <= set(pockets):
                self._take_out(names or pockets)
            case ["refeed", "rejects"]:
                self._take_out({*self.piles} - {*self._transport.stackers})
                self._refeed(self._rejected)
            case ["refeed", "jammed"]:
                self._refeed(self.piles[JAMMED])
            case ["refeed", "counted", count] if count.isdecimal() and len(count) < 10:
                self.put_in([self._counted.pop() for _ in range(min(int(count), len(self._counted)))])
            case ["refeed", "stackers"]:
                stacked = deque[Sheet]()
                self._take_out(self._transport.stackers, stacked)
                self._refeed(stacked)
            case ["refeed", "all"]:
                self._take_out(self._transport.stackers)
                self._refeed(self._counted)
            case ["discard"]:
                self._take_out({*self.piles} - {*self._transport.stackers})
                self._rejected.clear()
            case ["aside"]:
                self._take_out({*self.piles} - {*self._transport.stackers})
                self._aside += [mechanism.unload(), self._feeder.pick_all(list(self._rejected))]
                self._rejected.clear()
            case ["refeed", "aside"]:
                while self._aside:
                    mechanism.load(self._aside.pop(0))
            case ["drop", pocket] if pocket in pockets:
                note = self._mint.note(str(self._rng.choice(VALUES)), wear=0.1)
                self._simulator.tell(mechanism.path.drop(note, pocket, mechanism.tick))
            case ["unload"]:
                mechanism.unload()
            case _:
                raise InputError(f"the simulator does not know {line.strip()!r}; it knows:\n{HELP}")
        self._simulator.tell(HopperSensed(not mechanism.hopper_empty))

    def put_in(self, sheets: Iterable[Sheet]) -> None:
        self._mechanism.slip_in(self._feeder.pick_all(sheets))
        self._simulator.tell(HopperSensed(not self._mechanism.hopper_empty))

    def new_batch(self) -> None:
        """The last batch's notes have gone to the vault."""
        self._counted.clear()

    def _lift(self, sheets: int | None) -> None:
        if not self._transport.single_pocket:
            raise InputError("notes are lifted off a single pocket only, and this machine has a reject pocket")
        if self._mechanism.running:
            raise InputError("wait until the belt has stopped")
        if self._mechanism.path.lift(sheets):
            self._simulator.tell(PocketEmptied(self._transport.resting))

    def _refeed(self, pile: deque[Sheet]) -> None:
        self.put_in(list(pile))
        pile.clear()

    def _take_out(self, names: Iterable[str], onto: deque[Sheet] | None = None) -> None:
        for name in names:
            usual = self._counted if name in self._transport.stackers else self._rejected
            (usual if onto is None else onto).extend(self.piles[name])
            self.piles[name].clear()
            self._mechanism.path.empty(name)
            if name in self._transport.by_name:
                self._simulator.tell(PocketEmptied(name))

    def _on_landing(self, landing: Landing) -> None:
        if landing.lifted_from:
            self.piles[landing.lifted_from].pop()
        self.piles[landing.pocket].append(landing.sheet)
