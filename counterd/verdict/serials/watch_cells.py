"""The entries in one cell of a watch list. What looks like a serial, and is not taken, raises ValueError."""

import re
from itertools import pairwise
from typing import NamedTuple

from counterd.verdict.serials import watch_words as words
from counterd.verdict.serials.layout import LONGEST, UNSURE
from counterd.verdict.serials.watch_formats import MOST_STARS, Formats
from counterd.verdict.serials.watch_ranges import THROUGH, distance, parts_of, range_entry, with_ending

WRITE_A_RANGE = "write the range as FIRST - LAST"
_GROUP = re.compile(r"[0-9A-Za-z?*]+")
_GROUPS = re.compile(r"[0-9A-Za-z?*]+(?:[ \t-]+[0-9A-Za-z?*]+)*")
_MAY_HOLD_A_SERIAL = re.compile(r"\d\D{0,3}\d")
# No serial, whole or in part, is without one of these.
_WORTH_A_LOOK = re.compile(
    r"\d[A-Za-z*?#_%•]|[A-Za-z*?]\d|\d[ ./-]+[\d*?]|\b[A-Za-z]{1,2}[ ./-]+\d|\d [A-Z]\b|(?i:serial|s/n|with|end|prefix)"
)
_NO_LETTERS_OF_A_SERIAL = ("no", "No", "nr", "Nr", "to", "at", "on", "of")
_ENDING = re.compile(r"(\d+(?: \d+)*?)(?: ?([A-Za-z*]))?(?![\w?*]| \d)|(\d+)([A-Za-z*])?(?![\w?*])")
_SHARED_SUFFIX = re.compile(r"(?<=\d)(?=(?: ?- ?| to )\d+ ?([A-Za-z])$)")
_MORE_AFTER_A_STAR = re.compile(rf"\*[ -]+{words.NOTE_VALUE.pattern}$|\* *-.*\d\*$")  # a value, or a range's end
_LETTERS_AND_GROUPS = re.compile(r"\b(?:[A-Z]{1,2}[-./ ]{0,3}(\d[\d?#_./ -]*)|(\d[\d. -]{0,30})[A-Z]\b)")
_HALF_HIDDEN = re.compile(
    r"\b[A-Za-z]{1,2}\d{4,}[A-Za-z]\b|\b[A-Za-z]{1,2}\d{3,}(?:[#_%•?]|\.\.|[xX]{2})|\b[A-Z]{1,2} ?\d{3,}[(\[]\d+-\d+."
)
_SERIAL_THEN_NUMBER = re.compile(r"\b(?:serials?|s/n)\b\W*(?:(?:no|numbers?)\b\W*)?[A-Z]{0,2} ?\d{5}", re.IGNORECASE)
_TAKEN, _EXPLAINED = "\0", "\1"  # blot out what needs no second look
_NEARBY = 60  # characters in which a label or a sign is looked for


class CellError(ValueError):
    def __init__(self, cell: str, problem: object) -> None:
        super().__init__(f"{cell[:60]!r} {problem}")


class Span(NamedTuple):
    start: int
    stop: int
    entry: str


class CellReader:
    def __init__(self, formats: Formats) -> None:
        self._formats = formats
        self._long_number = re.compile(rf"\d{{{max(min(formats.digit_counts), 1)}}}")
        self._many_digits = max(4, min(7, min(formats.digit_counts) - 1))

    def whole(self, cell: str) -> str | None:
        """The entry, if the cell is one serial and nothing else."""
        if self._formats.is_whole(cell):
            return cell
        if not _GROUPS.fullmatch(cell) or _MORE_AFTER_A_STAR.search(cell):
            return None
        return self._spell(cell.replace(" ", "").replace("\t", "").replace("-", ""))

    def may_hold_a_serial(self, cell: str) -> bool:
        """A quick look, which spares most cells the slow one."""
        return bool(_MAY_HOLD_A_SERIAL.search(cell) and (self._long_number.search(cell) or _WORTH_A_LOOK.search(cell)))

    def mentioned(self, cell: str) -> list[str]:
        """The serials in it, with no thought for what else it holds."""
        return [span.entry for span in self._serials(cell, expected=False)]

    def read(self, cell: str, *, expected: bool) -> list[str]:
        """`expected` says that the cell is where serials belong, so that less is passed over."""
        if expected and (entry := self.whole(cell)):
            if not entry.strip("?*"):
                raise ValueError("would match every note")
            return [entry]
        if not expected and not self.may_hold_a_serial(cell):
            return []
        if expected and words.ROUNDED.fullmatch(cell):
            raise ValueError("is a number that a spreadsheet has rounded; format the column as text, and type it again")
        first, _, second = cell.partition(" ")
        if (words.NOTE_VALUE.fullmatch(second) or words.FED_MARK.fullmatch(second)) and self._formats.is_whole(first):
            return [first]
        if ends := self._two_ends(cell):
            return [self._range(*ends)]
        spans = self._serials(cell, expected=expected)
        if not spans and (shared := _SHARED_SUFFIX.sub(r"\1", cell)) != cell:  # MB12345670-699A
            cell, spans = shared, self._serials(shared, expected=expected)
        spans = self._with_ranges(cell, spans)
        rest = _blotted(cell, spans)
        _check_neighbours(rest, spans)
        self._check_rest(rest, expected=expected)
        return [span.entry for span in spans]

    def _two_ends(self, cell: str) -> tuple[str, str] | None:
        """The commonest way to write a range, which is worth reading quickly."""
        first, _, last = cell.replace(" to ", THROUGH).partition(THROUGH)
        first, last = first.strip(), last.strip()
        return (first, last) if self._formats.is_whole(first) and self._formats.is_whole(last) else None

    def _spell(self, typed: str) -> str | None:
        entry = self._formats.spell(typed.upper())
        # Among capitals, a small x is a wildcard even where a letter may stand.
        if entry and "x" in typed and typed.replace("x", "").isupper():
            return entry.replace("X", UNSURE)
        return entry

    def _serials(self, cell: str, *, expected: bool) -> list[Span]:
        """They overlap where a word before a serial could be its first letter."""
        groups = list(_GROUP.finditer(cell))
        spans = []
        for number, first in enumerate(groups):
            if first[0] in _NO_LETTERS_OF_A_SERIAL:
                continue
            typed, stop = "", first.start()
            for group in groups[number : number + LONGEST + MOST_STARS]:
                if cell[stop : group.start()].strip(" \t-") or len(typed) > LONGEST:
                    break
                typed, stop = typed + group[0], group.end()
                if len(typed) not in self._formats.lengths and "*" not in typed:
                    continue
                if _is_telling(typed, expected=expected) and (entry := self._spell(typed)):
                    if not expected and entry[0] == UNSURE != typed[0]:  # such as a card's number, XXXXXXXX1234
                        continue
                    spans.append(Span(first.start(), stop, entry))
                    if "*" in entry:  # more groups could only narrow it
                        break
        # The end of "MB 1234*" is no pattern of its own.
        reach, kept = 0, []
        for span in spans:
            if span.start >= reach or "*" not in span.entry or self._formats.is_whole(span.entry):
                kept.append(span)
                reach = max(reach, span.stop)
        return kept

    def _with_ranges(self, cell: str, spans: list[Span]) -> list[Span]:
        starting_at = {span.start: span for span in spans}
        joined: list[Span] = []
        reach = 0
        for span in spans:
            if span.stop <= reach:
                continue
            sign = words.RANGE_SIGN.match(cell, span.stop)
            if not sign and words.BETWEEN.search(_before(cell, span.start)):
                sign = words.AND.match(cell, span.stop)
            last = sign and (starting_at.get(sign.end()) or _short_end(cell, span.entry, sign))
            if last:
                joined.append(Span(span.start, last.stop, self._range(span.entry, last.entry)))
                reach = last.stop
            else:
                joined.append(span)
        return joined

    def _range(self, first: str, last: str) -> str:
        if not (self._formats.is_whole(first) and self._formats.is_whole(last)):
            raise ValueError("is a range whose ends are not two whole serials; write both in full")
        return range_entry(first, last)

    def _check_rest(self, rest: str, *, expected: bool) -> None:
        if words.PART_OF_A_SERIAL.search(rest):
            raise ValueError("names a part of a serial; write it with * for the rest")
        if suspect := self._suspect(rest, expected=expected):
            hint = "; a spreadsheet may have dropped letters or leading zeros" if suspect.isdigit() else ""
            if rest.strip() == suspect:
                raise ValueError(self._formats.misfit + hint)
            advice = 'correct it, or if it is no serial, put "ref" before it'
            raise ValueError(f"holds {suspect[:30]!r}, which {self._formats.misfit}; {advice}")

    def _suspect(self, rest: str, *, expected: bool) -> str | None:
        if not _MAY_HOLD_A_SERIAL.search(rest) and "*" not in rest:
            return None
        found = [*_HALF_HIDDEN.finditer(rest), *_SERIAL_THEN_NUMBER.finditer(rest)]
        for groups in _LETTERS_AND_GROUPS.finditer(rest):
            if _is_year(groups[0]):
                continue
            if _digits_in(groups[0]) >= (min(3, self._many_digits) if expected else self._many_digits):
                found.append(groups)
        for group in _GROUP.finditer(rest):
            row_number = group.start() == 0 and _TAKEN in rest
            if self._looks_like_a_serial(group[0]) or (expected and not row_number and _is_out_of_place(group[0])):
                found.append(group)
        for suspect in found:
            if not words.LABEL_OF_ANOTHER_NUMBER.search(_before(rest, suspect.start())):
                return suspect[0].strip()
        return None

    def _looks_like_a_serial(self, group: str) -> bool:
        digits = _digits_in(group)
        if digits == len(group):
            return digits in self._formats.digit_counts and not words.COMPACT_DATE.fullmatch(group)
        return digits >= self._many_digits or (digits >= 5 and len(group) in self._formats.lengths)


def _digits_in(text: str) -> int:
    return sum(map(str.isdecimal, text))


def _before(text: str, place: int) -> str:
    return text[max(place - _NEARBY, 0) : place]


def _is_telling(typed: str, *, expected: bool) -> bool:
    """Among words, it takes more than a fit: `20*` and `*see` would match many notes."""
    digits, lettered = _digits_in(typed), typed.lower() != typed.upper()
    if expected and lettered and typed.isupper() and typed.endswith("*"):
        return True
    return digits >= 2 if lettered or "*" not in typed else digits >= 5


def _is_out_of_place(group: str) -> bool:
    """In a cell for serials."""
    if words.NOTE_VALUE.fullmatch(group) or _is_year(group) or words.FED_MARK.fullmatch(group):
        return False
    return len(group) > 3 if group.isdigit() else _digits_in(group) > 1


def _short_end(cell: str, first: str, sign: re.Match[str]) -> Span | None:
    """The 699A of MB12345670A-699A."""
    ending = _ENDING.match(cell, sign.end())
    if not ending or words.DATE_OR_AMOUNT.match(cell, sign.end()):
        return None
    digits, suffix = (ending[1] or ending[3]).replace(" ", ""), (ending[2] or ending[4] or "").upper()
    if not suffix and sign[0] == " - " and words.NOTE_VALUE.fullmatch(digits):
        raise ValueError(f"may end in a value or be a range; drop the dash, or {WRITE_A_RANGE}")
    if suffix not in ("", parts_of(first)[2]) or len(digits) > len(parts_of(first)[1]):
        raise ValueError(f"reads as a range, but its end does not go with its start; {WRITE_A_RANGE}")
    return Span(sign.end(), ending.end(), with_ending(first, digits))


def _blotted(cell: str, spans: list[Span]) -> str:
    for span in spans:
        cell = cell[: span.start] + _TAKEN * (span.stop - span.start) + cell[span.stop :]
    return words.DATE_OR_AMOUNT.sub(lambda found: _EXPLAINED * len(found[0]), cell)


def _check_neighbours(rest: str, spans: list[Span]) -> None:
    """What stands beside a serial may say that more notes are meant."""
    for span in spans:
        after = rest[span.stop : span.stop + _NEARBY]
        if THROUGH not in span.entry and "*" not in span.entry[:-1]:
            sign = words.RANGE_SIGN.match(after)
            # A dash before a remark is only a dash.
            open_ended = sign and (sign.end() == len(after) or (sign["mark"] or "-") not in ("-", "--"))
            if open_ended or after.strip() == "+" or words.HALF_A_RANGE.search(_before(rest, span.start)):
                raise ValueError(f"reads as one end of a range; {WRITE_A_RANGE}, on one line")
            if words.SO_MANY_NOTES.search(after) or words.SO_MANY_NOTES.search(_before(rest, span.start)):
                raise ValueError(f"speaks of more notes than it lists; {WRITE_A_RANGE}")
        if words.OTHER_LETTERS_AFTER.match(after) or words.OTHER_LETTERS_BEFORE.search(_before(rest, span.start)):
            raise ValueError("gives a serial other letters too; write each serial in full")
        _check_number_after(span.entry, after)
    for first, second in pairwise(spans):
        gap, steps = rest[first.stop : second.start], distance(first.entry, second.entry)
        if gap and steps and abs(steps) > 1 and (words.RANGE_WORD.search(gap) or not words.LIST_GAP.fullmatch(gap)):
            raise ValueError(f"may be two serials or a range; put each on a line, or {WRITE_A_RANGE}")


def _check_number_after(entry: str, after: str) -> None:
    """As in MB12345678A/79/80."""
    number = re.search(r"\b\d+[A-Za-z]?\b", after)
    if not number or _TAKEN in (gap := after[: number.start()]) or _EXPLAINED in gap:
        return
    if not words.LIST_WORDS.fullmatch(gap) and not words.RANGE_WORD.search(gap):
        return
    if gap.strip() in ("", "(", ",", ";", ":") and (words.NOTE_VALUE.fullmatch(number[0]) or _is_year(number[0])):
        is_next = distance(entry, with_ending(entry, number[0])) == 1
        if not (gap.strip() == "," and is_next):
            return
    raise ValueError(f"has {number[0]!r} after a serial, which may stand for more notes; write each serial in full")


def _is_year(number: str) -> bool:
    return bool(words.SERIES_YEAR.fullmatch(number))
