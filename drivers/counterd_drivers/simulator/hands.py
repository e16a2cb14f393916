"""What a person does to the simulated machine."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import islice

from numpy.random import Generator

from counterd.errors import InputError
from counterd.host.deposit_table import checked_reference
from counterd.machine.interfaces import Halted, HopperSensed, PocketEmptied
from counterd.verdict.fitness.limits import Limits
from counterd.verdict.manifest import Design
from counterd.verdict.reasons import Reason
from counterd_drivers.board.protocol import DETECTORS
from counterd_drivers.simulator.cards import CardPrinter
from counterd_drivers.simulator.damage import DEFECTS, damaged
from counterd_drivers.simulator.driver import Simulator
from counterd_drivers.simulator.feeder import MISFEEDS, Feeder, Strip
from counterd_drivers.simulator.looping import Loop
from counterd_drivers.simulator.paper_path import JAMMED, MOST_KEPT, REMOVED, Landing
from counterd_drivers.simulator.sheets import Sheet
from counterd_drivers.simulator.working_day import MOST_DEPOSITS, USUAL_DEPOSITS, Bag, bags
from counterd_drivers.simulator.xts.mint import CURRENCY, FORGERIES, VALUES, Mint

VETO_AFTER_MM = 40
HELP = f"""\
load N                      put N more notes in the hopper
notes VALUE...              put these genuine notes in the hopper, behind what it holds
card REFERENCE              put a header card in the hopper, behind what it holds
card-smudged REFERENCE      the same, with a blot on its barcode
card-doubled REFERENCE      the same, stuck on top of a note
card-hidden REFERENCE       the same, stuck under a note
day [N]                     put N small deposits in the hopper, 20 by default, each behind its card; a few are off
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
put back N                  move the top N rejected pieces to the front of the hopper, in the order they landed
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
        self._printer = CardPrinter(rng, self._mechanism.optics.build)
        self._piles = {name: deque[Landing](maxlen=MOST_KEPT) for name in (*self._transport.by_name, REMOVED, JAMMED)}
        self._counted, self._rejected = deque[Sheet](maxlen=MOST_KEPT), deque[Sheet](maxlen=MOST_KEPT)
        self._not_stackers = [name for name in self._piles if name not in self._transport.stackers]
        self._card_pile = REMOVED if self._transport.single_pocket else self._transport.pocket_for(Reason.CARD)
        self._declared: dict[str, dict[str, str]] = {}
        self._aside: list[Iterable[Strip]] = []
        self._mechanism.path.on_landing.append(self._on_landing)

    def do(self, line: str) -> None:
        mechanism, pockets = self._mechanism, self._transport.by_name
        match line.split():
            case ["load", count] if count.isdecimal() and len(count) < 10:
                mechanism.load(self._loop.take(int(count), self._jams))
            case ["notes", *values] if values and set(values) <= set(VALUES):
                mechanism.load(self._picked(map(self._any_way_up, values)))
            case ["card" | "card-smudged" | "card-doubled" | "card-hidden" as kind, _, *_]:
                mechanism.load([self._card(kind, line.split(maxsplit=1)[1].strip())])
            case ["day"]:
                self.do(f"day {USUAL_DEPOSITS}")
            case ["day", count] if count.isdecimal() and len(count) < 10:
                self._load_day(int(count))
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
                self._take_out(self._to_feed_again())
                self._refeed(self._rejected)
            case ["put", "back", count] if count.isdecimal() and len(count) < 10:
                self._put_back(int(count))
            case ["refeed", "jammed"]:
                jammed = deque[Sheet]()
                self._take_out([JAMMED], jammed)
                self._refeed(jammed)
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
                self._take_out(self._not_stackers)
                self._rejected.clear()
            case ["aside"]:
                self._take_out(self._to_feed_again())
                self._aside += [self._picked(list(self._rejected)), mechanism.unload()]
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
        self._mechanism.slip_in(self._picked(sheets))
        self._simulator.tell(HopperSensed(not self._mechanism.hopper_empty))

    def new_batch(self) -> None:
        """The last batch's notes have gone to the vault."""
        self._counted.clear()

    def take_declared(self) -> dict[str, dict[str, str]]:
        """The amounts declared of the deposits that were loaded since it was last asked, by reference."""
        declared, self._declared = self._declared, {}
        return declared

    def _picked(self, sheets: Iterable[Sheet]) -> Iterator[Strip]:
        self._simulator.draws_as_it_feeds = True
        return self._feeder.pick_all(sheets)

    def _load_day(self, deposits: int) -> None:
        if not 0 < deposits <= MOST_DEPOSITS:
            raise InputError(f"a day has from 1 to {MOST_DEPOSITS} deposits")
        packed = bags(deposits, self._rng)
        self._declared |= {bag.reference: {CURRENCY: str(bag.declared)} for bag in packed}
        self._mechanism.load(self._picked(sheet for bag in packed for sheet in self._sheets_of(bag)))

    def _sheets_of(self, bag: Bag) -> Iterator[Sheet]:
        yield self._printer.card(bag.reference)
        yield from map(self._any_way_up, bag.values)
        if bag.forged:
            yield self._mint.note(bag.forged, kind="toner", wear=0.1)

    def _any_way_up(self, value: str) -> Sheet:
        note = self._mint.note(value, front=self._rng.random() < 0.5, wear=self._rng.uniform(0, 0.3))
        return note.turned() if self._rng.random() < 0.5 else note

    def _card(self, kind: str, reference: str) -> Strip:
        card = self._printer.card(checked_reference(reference))
        if kind == "card-doubled":
            return self._feeder.pick(card, "double", next(self._mint.stack()))
        if kind == "card-hidden":
            return self._feeder.pick(next(self._mint.stack()), "double", card)
        return self._feeder.pick(self._printer.smudged(card) if kind == "card-smudged" else card)

    def _lift(self, sheets: int | None) -> None:
        if not self._transport.single_pocket:
            raise InputError("notes are lifted off a single pocket only, and this machine has a reject pocket")
        if self._mechanism.running:
            raise InputError("wait until the belt has stopped")
        if self._mechanism.path.lift(sheets):
            self._simulator.tell(PocketEmptied(self._transport.resting))

    def _to_feed_again(self) -> list[str]:
        """Among header cards a note's place says whose it is, so a pocket that has no cards is left alone."""
        with_cards = any(landing.truth.kind == "card" for landing in self._piles[self._card_pile])
        return [name for name in self._not_stackers if not with_cards or name in (self._card_pile, JAMMED)]

    def _put_back(self, pieces: int) -> None:
        """Sheets that went through together are one piece."""
        pile = self._piles[self._card_pile]
        top = sorted({landing.lead_tick for landing in pile}, reverse=True)[:pieces]
        taken = [landing for landing in pile if landing.lead_tick in top]
        self._piles[self._card_pile] = deque((x for x in pile if x.lead_tick not in top), MOST_KEPT)
        if not self._piles[self._card_pile]:
            self._take_out([self._card_pile])
        self.put_in(_as_landed(taken))

    def _refeed(self, pile: deque[Sheet]) -> None:
        self.put_in(list(pile))
        pile.clear()

    def _take_out(self, names: Iterable[str], onto: deque[Sheet] | None = None) -> None:
        for name in names:
            usual = self._counted if name in self._transport.stackers else self._rejected
            (usual if onto is None else onto).extend(_as_landed(self._piles[name]))
            self._piles[name].clear()
            self._mechanism.path.empty(name)
            if name in self._transport.by_name:
                self._simulator.tell(PocketEmptied(name))

    def _on_landing(self, landing: Landing) -> None:
        if landing.lifted_from:
            self._piles[landing.lifted_from].pop()
        self._piles[landing.pocket].append(landing)


def _as_landed(pile: Iterable[Landing]) -> list[Sheet]:
    """Also if they were lifted off from the top."""
    return [landing.sheet for landing in sorted(pile, key=lambda landing: landing.lead_tick)]
