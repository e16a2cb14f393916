"""Expected amounts, as offices save them."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from counterd.errors import InputError
from counterd.host.deposit_table import read_expected, read_references
from counterd.written_amounts import WrittenAmount

pytestmark = pytest.mark.offline
CLEAN = {"A-1": {"EUR": Decimal("1500.5")}, "007": {"EUR": Decimal(2000)}}


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (path := tmp_path / "day.csv").write_text(text, newline="")
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        "reference,amount\nA-1,1500.50\n007,2000\n",
        "\ufeffDeposits for Monday;;\r\n;;\r\nREF.;Customer;Expected Amount\r\nA-1;Ann;1.500,50 €\r\n007;Bo;2.000\r\n",
        'Bag No,Amount (EUR),Total\nA-1,"1,500.50",7\n"=""007""","2,000",7\nTotal:,"3,500.50",\n',
        "sep=|\nDeposit|Declared|Ccy\nA-1|1\u202f500,5|eur\n\n007|2 000,-|€\n|3500,50|\n",
        "reference\tEUR\tUSD\nA-1\t1'500.50\t\n007\tEUR 2000\t-\nB-2\t\t\n",
    ],
)
def test_a_table_as_it_is_really_saved_gives_what_a_clean_one_does(saved, text):
    assert read_expected(saved(text), ["EUR"]).expected == CLEAN


def test_a_deposit_may_be_in_several_currencies(saved):
    table = read_expected(saved("reference;amount\nA;€5\na;$7\nB;50.000 KRW\nC;\nSum;50012\n"), ["EUR", "USD"])
    assert table.expected == {"A": {"EUR": 5, "USD": 7}, "B": {"KRW": 50000}}
    assert table.left_out == ["Line 5, C, has no amount.", "Line 6 is a total, and agrees."]


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ("A;1.500", "line 2: '1.500' may mean 1500 or 1.5"),
        ("A;12.50\nB;1.000", "line 3: '1.000' may mean 1000 or 1;"),
        ("A;12.50\nB;3,50\nC;1,000", "line 4: '1,000' may mean"),
        ("A;5\na;6", "line 3: a has an amount in EUR on line 2 too"),
        ("A;-5", "line 2: the amount '-5' is negative"),
        ("A;(5.00)", "negative"),
        ("A;5-", "negative"),
        ("A;1.2E+03", "not an amount"),
        ("A;5k", "not an amount"),
        ("A;12,34,56", "not an amount"),
        ("A;0.125", "at most 2 decimal places"),
        ("A;$5", "its currency is not clear"),
        ("A;5\nB;6\nTotal;12", "line 4: this looks like a total: it says '12', and the rows above add up to 11"),
        ("A;5\n;6", "line 3: it has no reference"),
        ("1,23457E+11;5", "a spreadsheet has rounded the reference"),
        (f"{'x' * 65};5", "at most 64 characters"),
        ("A;5\n" * 20_000, "more than 20,000 lines"),
        ("A;", "no row with a reference and an amount"),
        ("\n".join(f"R{n};5" for n in range(5001)), "more than 5,000 deposits"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_wrong_or_ambiguous_is_refused_by_its_line(saved, rows, problem):
    with pytest.raises(InputError, match=problem):
        read_expected(saved(f"reference;amount\n{rows}\n"), ["EUR"])


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("A,5\nB,6", "write a row of headings"),
        ("bag,slip,amount\nA,B,5", "the column reference appears twice"),
        ("reference,total,value\nA,5,6", "the column amount appears twice"),
        ("reference,amount,currency\nA,€5,USD", "line 2: the row names two currencies"),
        ("reference,amount\nA,1,500", "line 2: the row has more cells"),
    ],
)
def test_columns_that_leave_a_doubt_are_refused(saved, text, problem):
    with pytest.raises(InputError, match=problem):
        read_expected(saved(text), ["EUR"])


def test_cards_need_only_a_column_of_references(saved):
    assert read_references(saved("Reference\nA-1\n\na-1\nB 2\n")) == ["A-1", "B 2"]
    assert read_references(saved("Deposit\nbag;amount\nA-1;5\nB;\nTotal;5\n")) == ["A-1", "B"]


@settings(max_examples=200, derandomize=True)
@given(st.integers(0, 10**12), st.sampled_from([",.", ".,", " ,", "'."]), st.sampled_from(["{}", "€{}", "{} EUR"]))
def test_an_amount_with_cents_is_read_in_any_style(cents, marks, form):
    amount = Decimal(cents) / 100
    cell = form.format(f"{amount:,.2f}".translate(str.maketrans(",.", marks)))
    assert WrittenAmount.of(cell).amount("EUR", None) == amount


@settings(max_examples=300, derandomize=True)
@given(st.text("0123456789.,' -€E+", max_size=12))
def test_no_digit_is_ever_lost_or_invented(cell):
    try:
        amount = WrittenAmount.of(cell).amount("EUR", None)
    except ValueError:
        return
    assert str(amount).replace(".", "").strip("0") == "".join(filter(str.isdigit, cell)).strip("0")
