"""Where the simulator's notes really are. It hears nothing from the daemon."""

import json
from collections import Counter
from collections.abc import Collection
from decimal import Decimal
from pathlib import Path


class Truth:
    """The present deposit's lines are read afresh each time, as lifting a note off corrects its line."""

    def __init__(self, path: Path, stackers: Collection[str]) -> None:
        """Of `simulate --truth`, while that is being written."""
        self.landed = Counter[str]()  # by pocket, in the deposits that have ended
        self.forgeries = Counter[str]()
        self.forgeries_kept = 0  # among the counted notes, once every recount was made
        self._path, self._stackers, self._start = path, stackers, 0
        self._taken_out: list[int] = []  # of stackers, by line
        self._fed_again: set[int] = set()

    def fed(self) -> int:
        return self.landed.total() + len(self._lines())

    def take_out(self, pockets: Collection[str]) -> int:
        """Returns how many of this deposit's notes those stackers held."""
        gone, stackers = {*self._taken_out, *self._fed_again}, set(pockets) & set(self._stackers)
        notes = enumerate(map(json.loads, self._lines()))
        held = [line for line, note in notes if note["landed"] in stackers and line not in gone]
        self._taken_out += held
        return len(held)

    def feed_again(self, notes: int) -> None:
        """The last that were taken out. Each gets another line."""
        self._fed_again |= {self._taken_out.pop() for _ in range(notes)}

    def end_deposit(self) -> Decimal:
        """Returns what its stacked notes are worth."""
        lines, amount = self._lines(), Decimal(0)
        for line, note in enumerate(map(json.loads, lines)):
            self.landed[note["landed"]] += 1
            self.forgeries[note["landed"]] += note["kind"] != "genuine"
            if note["landed"] in self._stackers and line not in self._fed_again:
                amount += Decimal(note["value"])
                self.forgeries_kept += note["kind"] != "genuine"
        self._start += sum(len(line) + 1 for line in lines)
        self._taken_out, self._fed_again = [], set()
        return amount

    def _lines(self) -> list[bytes]:
        with self._path.open("rb") as file:
            file.seek(self._start)
            return file.read().split(b"\n")[:-1]
