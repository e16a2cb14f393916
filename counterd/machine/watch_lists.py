"""A machine's own watch list and its office's, as one."""

from collections.abc import Iterable

from counterd.verdict.serials.layout import Layout
from counterd.verdict.serials.watch_list import WatchList


class BothLists(WatchList):
    def __init__(self, own: WatchList | None, offices: WatchList) -> None:
        super().__init__([])
        self.own, self.offices = own or WatchList([]), offices
        self.entries = self.own.entries + offices.entries

    def match(self, serial: str) -> str | None:
        return self.own.match(serial) or self.offices.match(serial)

    def objection_to(self, layouts: Iterable[Layout]) -> str | None:
        """Nobody at the machine can change the office's list, so it does not stand in the way of another currency."""
        return self.own.objection_to(layouts)
