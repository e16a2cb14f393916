"""Header cards on each simulated machine, and banknotes that must never be taken for one."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pypdfium2
import typer

from benchmarks.real_notes import STYLES, as_sheet
from counterd.arrays import Array
from counterd.cli.output import json_line
from counterd.config import read_config
from counterd.host.card_artwork import PER_MM
from counterd.host.card_sheets import Paper, cards_pdf, places
from counterd.imaging.lines import MM_PER_INCH
from counterd.imaging.pictures import read_picture
from counterd.verdict.examiner import Examiner
from counterd.verdict.jury import Jury
from counterd.verdict.labels import read_labels
from counterd.verdict.pack_set import load_packs
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict
from counterd_drivers.simulator.cards import CardPrinter, PrintJob
from counterd_drivers.simulator.feeder import Feeder, Strip
from counterd_drivers.simulator.marking import cropped
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.sheets import Sheet, Truth
from counterd_drivers.simulator.xts.mint import Mint

MACHINES = ("basic", "single-pocket", "acceptor", "sorter")
LETTERS = list("ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijk0123456789-/")
POINTS_PER_INCH = 72


def cut_from_pdf(pdf: bytes, paper: Paper, page: int, *, upside_down: bool = False) -> list[Array]:
    with pypdfium2.PdfDocument(pdf) as document:
        drawn = document[page].render(PER_MM * MM_PER_INCH / POINTS_PER_INCH, 180 * upside_down, grayscale=True)
        sheet = np.array(drawn.to_pil())
    return [sheet[place.pixels(PER_MM)] for place in places(paper)]


@cache
def _examiner(pack: tuple[str, ...]) -> Examiner:
    return Examiner(Jury(load_packs(list(pack))), read_config(None, "basic").fitness.limits)


class Trial:
    def __init__(self, machine: str, seed: int) -> None:
        config, self.rng = read_config(None, machine), np.random.default_rng(seed)
        self.build, self._examiner = config.simulation, _examiner(tuple(config.pack))
        self.feeder = Feeder(Optics(self.build, 0, config.transport.leading_edge), self.rng)
        self.mint = Mint(self.rng, self.build)

    def verdict(self, strip: Strip) -> Verdict:
        scan = self.feeder.observe(strip)
        return self._examiner.examine(scan)[1] if scan else Verdict(Reason.UNSEEN)

    def outcome(self, strip: Strip) -> str:
        verdict = self.verdict(strip)
        if verdict.reason is Reason.CARD:
            printed = [sheet.truth.reference for clump in strip.clumps for sheet in clump.sheets]
            return "read" if verdict.card in printed else "misread"
        return "unreadable" if verdict.reason is Reason.UNREADABLE_CARD else "missed"

    def reference(self, length: int = 0) -> str:
        return "".join(self.rng.choice(LETTERS, length or self.rng.integers(4, 21)))

    def card(self, *, length: int = 0, wear: float = 0.1, front: bool | None = None, **job: object) -> Sheet:
        printer = CardPrinter(self.rng, self.build, PrintJob(**job))  # type: ignore[arg-type]
        return printer.card(self.reference(length), wear=wear, front=front)

    def from_pdf(self, *, wrong_edge: bool = False) -> Sheet:
        references, place = [self.reference() for _ in range(3)], self.rng.integers(3)
        paper = list(Paper)[self.rng.integers(2)]
        pdf = cards_pdf(references, paper)
        face, back = cut_from_pdf(pdf, paper, 0)[place], cut_from_pdf(pdf, paper, 1, upside_down=wrong_edge)[place]
        return CardPrinter(self.rng, self.build).sheet(face, back, references[place], wear=0.1)

    def folded(self) -> Sheet:
        """In half, across its barcode."""
        card = self.card()
        planes = cropped(card.planes, (0, self.rng.uniform(0.5, 0.55)))
        if "irt" in planes:
            planes["irt"] = (planes["irt"] * (planes["irt"][:, ::-1] / 255)).astype(np.uint8)
        return replace(card, planes=planes)

    def note(self) -> Sheet:
        return next(self.mint.stack())

    def sound_cards(self) -> dict[str, Callable[[], Strip]]:
        """Each should be read."""
        pick, card = self.feeder.pick, self.card
        return {
            "laser": lambda: pick(card()),
            "from the PDF": lambda: pick(self.from_pdf()),
            "inkjet": lambda: pick(card(ink="dye")),
            "one side": lambda: pick(card(both_sides=False)),
            "well worn": lambda: pick(card(wear=self.rng.uniform(0.5, 1))),
            "scaled 85% to 105%": lambda: pick(card(scale=self.rng.uniform(0.85, 1.05))),
            "64 letters, at 90%": lambda: pick(card(length=64, scale=0.9)),
        }

    def spoilt_cards(self) -> dict[str, Callable[[], Strip]]:
        """None should be missed or misread."""
        pick, card = self.feeder.pick, self.card
        return {
            "smudged": lambda: pick(CardPrinter(self.rng, self.build).smudged(card())),
            "torn in half": lambda: pick(card(), "half"),
            "folded": lambda: pick(self.folded()),
            "lines lost": lambda: pick(card(), "dropped_lines"),
            "inkjet, one side, face down": lambda: pick(card(ink="dye", both_sides=False, front=False)),
            "back turned on the wrong edge": lambda: pick(self.from_pdf(wrong_edge=True)),
            "on a note": lambda: pick(card(), "double", self.note()),
            "under a note": lambda: pick(self.note(), "double", card()),
            "on another card": lambda: pick(card(), "double", card()),
            "chained, first": lambda: pick(card(), "chained", self.note()),
            "chained, second": lambda: pick(self.note(), "chained", card()),
            "inkjet, under a note": lambda: pick(self.note(), "double", card(ink="dye")),
        }

    def taken_for_cards(self, strips: Iterable[Strip]) -> dict[str, int]:
        outcomes = Counter(map(self.outcome, strips))
        return {"fed": outcomes.total(), "taken_for_cards": outcomes.total() - outcomes["missed"]}

    def simulated_notes(self, count: int) -> Iterator[Strip]:
        """Half are forged and a third misfed, as only what is refused is searched for a card."""
        return islice(self.feeder.pick_all(self.mint.stack(0.5), misfeeds=0.33), count)


def real_notes(data: Path, split: str) -> Iterator[Sheet]:
    """Each as it is, and as a coarse black and white copy."""
    rng = np.random.default_rng(0)
    for table in sorted(data.glob("*/labels.csv")):
        for label in read_labels(table.parent):
            if label.split == split:
                picture = read_picture(label.path)
                yield from (as_sheet(STYLES[style](picture, rng), Truth()) for style in ("as it is", "office scan"))


def main(cards: int = 200, notes: int = 2000, seed: int = 1, data: Path | None = None, split: str = "test") -> None:
    for machine in MACHINES:
        trial = Trial(machine, seed)
        for case, strip in (trial.sound_cards() | trial.spoilt_cards()).items():
            json_line(machine=machine, case=case, **Counter(trial.outcome(strip()) for _ in range(cards)))
        json_line(machine=machine, case="simulated notes", **trial.taken_for_cards(trial.simulated_notes(notes)))
    if data:
        trial = Trial("basic", seed)
        json_line(case="real notes", **trial.taken_for_cards(trial.feeder.pick_all(real_notes(data, split))))


if __name__ == "__main__":
    typer.run(main)
