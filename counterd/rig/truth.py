"""Where the simulator's notes really are. It hears nothing from the daemon."""

import json
from collections import Counter
from decimal import Decimal
from typing import TextIO


class Truth:
    def __init__(self, file: TextIO) -> None:
        """Of `simulate --truth`, while that is being written."""
        self.stacked = Decimal(0)
        self.landed = Counter[str]()  # by pocket
        self.forgeries = Counter[str]()
        self._file, self._unfinished = file, ""

    def fed(self) -> int:
        """Catches up with the file."""
        *lines, self._unfinished = (self._unfinished + self._file.read()).split("\n")
        for note in map(json.loads, lines):
            self.landed[note["landed"]] += 1
            self.forgeries[note["landed"]] += note["kind"] != "genuine"
            if note["landed"] == "stacker":
                self.stacked += Decimal(note["value"])
        return self.landed.total()

    def take_stacked(self) -> Decimal:
        self.fed()
        amount, self.stacked = self.stacked, Decimal(0)
        return amount
