"""What a pack's serial formats make of an entry of a watch list."""

import re
from collections.abc import Iterable, Iterator

from counterd.verdict.serials.layout import LONGEST, UNSURE, Layout, positions

MOST_STARS = 2
_TYPED_FOR = {"O": "0", "0": "O", "I": "1", "L": "1", "X": UNSURE}


def without_stars(entry: str) -> Iterator[str]:
    """Each way to write it with `?` alone. The star of a star note is thus matched too."""
    head, star, rest = entry.partition("*")
    if not star:
        yield entry
        return
    for tail in without_stars(rest):
        yield from (head + UNSURE * run + tail for run in range(LONGEST - len(head + tail) + 1) if head or run or tail)


def as_seen(serial: str) -> str:
    """The reader cannot tell O from 0, and neither can whoever copies a serial."""
    return serial.replace("O", "0")


class Formats:
    def __init__(self, layouts: Iterable[Layout]) -> None:
        self.names = list(dict.fromkeys(layout.format for layout in layouts))
        self._forms = [positions(name) for name in self.names]
        self.lengths = {len(form) for form in self._forms}
        self.digit_counts = {sum(allowed.isdigit() for allowed in form) for form in self._forms}
        self._exact = _any_of(self._forms)
        self._as_seen = _any_of([[as_seen(allowed) for allowed in form] for form in self._forms])

    @property
    def misfit(self) -> str:
        return f"fits no serial format of the pack ({', '.join(self.names) or 'it has none'})"

    def can_match(self, entry: str) -> bool:
        seen = as_seen(entry)
        return bool(self._as_seen.fullmatch(seen)) or any(map(self._as_seen.fullmatch, without_stars(seen)))

    def is_whole(self, entry: str) -> bool:
        """It has a format's length, so that a `*` in it can be a star note's."""
        return bool(self._exact.fullmatch(entry))

    def spell(self, typed: str) -> str | None:
        """The entry that these capitals, digits and wildcards stand for, if a format could match it."""
        if self._exact.fullmatch(typed):
            return typed
        if "*" in typed:
            return self._spell_with_stars(re.sub(r"\*+", "*", typed))
        # A bare number is no serial whose letter is O.
        if len(typed) not in self.lengths or typed.isdigit():
            return None
        return next(filter(None, (self._mended(typed, form) for form in self._forms)), None)

    def _mended(self, typed: str, form: tuple[str, ...]) -> str | None:
        if len(typed) != len(form):
            return None
        entry = ""
        for place, (character, allowed) in enumerate(zip(typed, form, strict=True), 1):
            meant = character if character in allowed else _TYPED_FOR.get(character, character)
            if meant != UNSURE and meant not in allowed:
                return None
            # ML8765432B is more likely short of a digit than M18765432B.
            if meant != character and self._may_begin(typed[:place]):
                return None
            entry += meant
        if entry.count(UNSURE) > typed.count(UNSURE):  # where one X is a wildcard, any may be
            return entry.replace("X", UNSURE)
        return entry

    def _may_begin(self, start: str) -> bool:
        return any(len(form) >= len(start) and all(map(str.__contains__, form, start)) for form in self._forms)

    def _spell_with_stars(self, typed: str) -> str | None:
        if typed.count("*") > MOST_STARS or len(typed.replace("*", "")) > LONGEST:
            return None
        return typed if self.can_match(typed) else None


def _any_of(forms: Iterable[Iterable[str]]) -> re.Pattern[str]:
    return re.compile("|".join("".join(f"[{allowed}?]" for allowed in form) for form in forms) or "(?!)")
