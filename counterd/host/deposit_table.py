"""A table of deposits, by reference and with the amounts expected, as an office saves it."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from counterd.errors import InputError, first_problem
from counterd.ledger.expectations import reference_key
from counterd.machine.commands.base import Text
from counterd.machine.commands.expecting import MOST_EXPECTED
from counterd.money import Amounts, amount_text
from counterd.reading import read_bounded
from counterd.verdict.tables import Layout, NoHeaderError, Row, Table, table_text
from counterd.written_amounts import WrittenAmount, currencies_named, one_currency

MOST_BYTES, MOST_LINES = 2_000_000, 20_000
# The headings that are understood. Where a table has several for one thing, an earlier pattern beats a later one.
REFERENCES = (
    "(deposit )?(reference|ref)( (no|nr|number|id))?",
    "(deposit|bag|slip|card)( (no|nr|number|id|ref|reference))?",
    "(customer|client|account|store|till)( (no|nr|number|id|ref|reference))?",
)
AMOUNTS = (
    "(amount )?(expected|declared)( (amount|total|value))?",
    "(deposit |total )?amount",
    "total|value|sum",
    "",  # a currency alone
)
CURRENCIES = ("currency( code)?|ccy|curr?",)
TOTALS = re.compile(r"(?i)(grand |sub-? ?)?(totals?|sum|summe|gesamt|totale|totaal|suma|합계)( [a-z]{3})?\W*")
_REFERENCE: TypeAdapter[str] = TypeAdapter(Text)


@dataclass
class DepositTable:
    columns: list[str]  # the headings that were used
    expected: dict[str, Amounts] = field(default_factory=dict)  # by reference, in the table's order
    left_out: list[str] = field(default_factory=list)  # a sentence for each such row


def checked_reference(text: str) -> str:
    """As the `open` command would take it."""
    try:
        reference = _REFERENCE.validate_python(text)
    except ValidationError as error:
        raise InputError(f"the reference {text[:80]!r} cannot be used: {first_problem(error)}") from None
    if not reference:
        raise InputError("a card needs a reference")
    return reference


def read_references(path: Path) -> list[str]:
    """Each once. The table needs no amounts."""
    table, references = _table(path, needs_amounts=False), dict[str, str]()
    for row in table.rows:
        if not _is_total(cell := table.cells(row)["reference"]):
            with table.blaming(row):
                reference = _reference(cell)
            references.setdefault(reference_key(reference), reference)
    return list(references.values())


def read_expected(path: Path, usual: Collection[str]) -> DepositTable:
    """An amount that names no currency is in the `usual` one, if there is only one."""
    table = _table(path, needs_amounts=True)
    columns = _amount_columns(table.headings)
    used = [*columns, *(place for place, name in enumerate(table.header) if name in ("reference", "currency"))]
    reading = _Reading(DepositTable([table.headings[place] for place in sorted(used)]), usual)
    written = {}
    for row in table.rows:
        with table.blaming(row):
            written[row] = list(_written_amounts(row, columns))
    mark = _decimal_mark([amount for amounts in written.values() for amount, _ in amounts], table.delimiter)
    for row, amounts in written.items():
        with table.blaming(row):
            reading.add(row.line, table.cells(row), amounts, mark)
    if not reading.found.expected:
        raise InputError(f"{path}: it has no row with a reference and an amount")
    if len(reading.found.expected) > MOST_EXPECTED:
        raise InputError(f"{path}: it has more than {MOST_EXPECTED:,} deposits; split it")
    return reading.found


Written = tuple[WrittenAmount, Sequence[str]]  # with the currencies that its column's heading may name


class _Reading:
    def __init__(self, found: DepositTable, usual: Collection[str]) -> None:
        self.found, self._usual = found, usual
        self._spellings: dict[str, str] = {}
        self._lines: dict[tuple[str, str], int] = {}  # by the reference's key and the currency
        self._sums: Amounts = {}
        self._subtotals: Amounts = {}

    def add(self, line: int, cells: dict[str, str], written: list[Written], mark: str | None) -> None:
        name = cells["reference"]
        if not written:
            self.found.left_out.append(f"Line {line}{f', {name[:64]},' if name else ''} has no amount.")
        elif _is_total(name):
            self._check_total(name, written)
            self.found.left_out.append(f"Line {line} is a total, and agrees.")
        else:
            stated = cells.get("currency", "")
            if stated and not currencies_named(stated):
                raise ValueError(f"{stated[:64]!r} is not a currency; write a code such as EUR")
            for amount, headed in written:
                currency = one_currency([amount.currencies, headed, currencies_named(stated)], self._usual)
                self._expect(line, _reference(name), currency, amount.amount(currency, mark))

    def _expect(self, line: int, reference: str, currency: str, amount: Decimal) -> None:
        key = reference_key(reference)
        if (key, currency) in self._lines:
            earlier = self._lines[key, currency]
            raise ValueError(f"{reference} has an amount in {currency} on line {earlier} too; keep one of them")
        self._lines[key, currency] = line
        self.found.expected.setdefault(self._spellings.setdefault(key, reference), {})[currency] = amount
        for sums in (self._sums, self._subtotals):
            sums[currency] = sums.get(currency, 0) + amount

    def _check_total(self, name: str, written: list[Written]) -> None:
        """It may be of one currency or of all, and of the whole table or of the rows since the last total."""
        sums = [x for each in (self._sums, self._subtotals) for x in (*each.values(), sum(each.values(), Decimal(0)))]
        for amount, _ in written:
            if set(amount.readings.values()).isdisjoint(sums):
                added = " and ".join(map(amount_text, self._sums.values())) or "0"
                problem = "this looks like a total" if name else "it has no reference, and is no total"
                raise ValueError(f"{problem}: it says {amount.cell!r}, and the rows above add up to {added}")
        self._subtotals = {}


def _table(path: Path, *, needs_amounts: bool) -> Table:
    text = table_text(read_bounded(path, MOST_BYTES, "a table of deposits"), path)
    if sum(bool(line.strip(' ,;|\t"')) for line in text.split("\n")) > MOST_LINES:
        raise InputError(f"{path}: it has more than {MOST_LINES:,} lines; split it")
    try:
        return Table(text, path, Layout("", ("reference", "amount"), ("currency",), _named_columns))
    except NoHeaderError as error:
        if needs_amounts:
            raise InputError(f"{error}; above the deposits, write a row of headings: reference, amount") from None
    return Table(text, path, Layout("", ("reference",), (), _named_columns))


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+\$?|[$€£¥₩₹]", heading.lower())


def _best(headings: Sequence[str], patterns: Sequence[str]) -> list[int]:
    """The places of the headings that fit the first pattern that any fits."""
    for pattern in patterns:
        if places := [place for place, heading in enumerate(headings) if re.fullmatch(pattern, heading)]:
            return places
    return []


def _amount_columns(headings: Sequence[str]) -> dict[int, Sequence[str]]:
    """By place, each with the currencies that its heading may name."""
    plain, named = [], []
    for words in map(_words, headings):
        signs = [word for word in words if currencies_named(word)]
        plain.append(" ".join(word for word in words if word not in (*signs[:1], "in")) if words else "-")
        named.append(currencies_named(signs[0]) if signs else [])
    return {place: named[place] for place in _best(plain, AMOUNTS)}


def _named_columns(headings: list[str]) -> list[str]:
    """Two columns that get one name are refused, as either might be meant."""
    names, plain = [f"{place}: {x}" for place, x in enumerate(headings)], [" ".join(_words(x)) for x in headings]
    for name, patterns in (("reference", REFERENCES), ("currency", CURRENCIES)):
        for place in _best(plain, patterns):
            names[place] = name
    columns = _amount_columns(headings)
    one_for_each_currency = all(columns.values()) and len(set(map(tuple, columns.values()))) == len(columns)
    for place in list(columns)[:1] if one_for_each_currency else columns:
        names[place] = "amount"
    return names


def _written_amounts(row: Row, columns: dict[int, Sequence[str]]) -> Iterator[Written]:
    for place, headed in columns.items():
        cell = row.written[place].strip() if place < len(row.written) else ""
        if cell not in ("", "-"):
            yield WrittenAmount.of(cell), headed


def _decimal_mark(amounts: list[WrittenAmount], delimiter: str) -> str | None:
    marks = {amount.decimal_mark for amount in amounts} - {None}
    if not marks and delimiter == "," and not any("." in amount.cell for amount in amounts):
        return "."  # where the comma is the decimal mark, spreadsheets part their cells by something else
    return marks.pop() if len(marks) == 1 else None


def _is_total(reference: str) -> bool:
    return not reference or bool(TOTALS.fullmatch(reference))


def _reference(cell: str) -> str:
    if re.fullmatch(r"[0-9]([.,][0-9]+)?E\+[0-9]+", cell):
        raise ValueError(f"a spreadsheet has rounded the reference to {cell}; format its column as text")
    kept_as_text = re.fullmatch(r'="(.*)"', cell)  # so that a spreadsheet leaves its zeros alone
    try:
        return checked_reference(kept_as_text[1] if kept_as_text else cell)
    except InputError as error:
        raise ValueError(str(error)) from None
