"""Runs of serials that differ only in their number. The entry of one is FIRST-LAST."""

import re

import numpy as np

from counterd.arrays import Array
from counterd.verdict.serials.layout import UNSURE
from counterd.verdict.serials.watch_formats import as_seen

THROUGH = "-"
_LAST_NUMBER = re.compile(r"(.*[^0-9]|)([0-9]+)([^0-9]*)")


def parts_of(serial: str) -> tuple[str, str, str]:
    """What stands before its last number, that number, and what follows."""
    found = _LAST_NUMBER.fullmatch(as_seen(serial))
    return (found[1], found[2], found[3]) if found else (serial, "", "")


def distance(first: str, last: str) -> int | None:
    """None unless the two differ in their numbers alone."""
    (head, number, suffix), (last_head, last_number, last_suffix) = parts_of(first), parts_of(last)
    if not number or (head, len(number), suffix) != (last_head, len(last_number), last_suffix):
        return None
    return int(last_number) - int(number)


def with_ending(serial: str, digits: str) -> str:
    """As 699 stands for MB12345699A after MB12345670A."""
    stop = len(serial) - len(parts_of(serial)[2])
    return serial[: max(stop - len(digits), 0)] + digits + serial[stop:]


def range_entry(first: str, last: str) -> str:
    steps = distance(first, last)
    if UNSURE in first + last:
        raise ValueError("is a range with a wildcard; write both ends in full")
    if steps is None:
        raise ValueError("is a range whose ends differ in their letters; write a range for each set of letters")
    if steps < 0:
        raise ValueError("reads as a range that ends before it begins; write both ends in full, the lower first")
    return first + THROUGH + last if steps else first


def notes_in(entry: str) -> int:
    """Of a range, or of one whole serial."""
    first, _, last = entry.partition(THROUGH)
    return (distance(first, last) or 0) + 1 if last else 1


def digits_of(numbers: list[str]) -> Array:
    """[position, number]"""
    characters = np.frombuffer("".join(numbers).encode(), np.int8).reshape(len(numbers), -1)
    return characters.T.copy() - np.int8(ord("0"))


def may_lie_between(number: str, lows: Array, highs: Array) -> Array:
    """For each range, whether some digits in place of the `?` put the number in it."""
    # What the digits so far can be: those of both ends, of the low end alone, of the high end alone, or between.
    on_both = np.ones(lows.shape[1], bool)
    on_low = on_high = between = ~on_both
    for character, low, high in zip(number, lows, highs, strict=True):
        least, most = (0, 9) if character == UNSURE else (int(character), int(character))
        may_be_low, may_be_high = (least <= low) & (low <= most), (least <= high) & (high <= most)
        parting = on_both & (low < high)
        between = between | (on_low & (most > low)) | (on_high & (least < high))
        between |= parting & (np.maximum(low + 1, least) <= np.minimum(high - 1, most))
        on_low, on_high = (on_low | parting) & may_be_low, (on_high | parting) & may_be_high
        on_both = on_both & ~parting & may_be_low
    return on_both | on_low | on_high | between
