import re
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from counterd.errors import InputError
from counterd.verdict.serials.layout import read_layouts
from counterd.verdict.serials.watch_list import WatchList, parse_watch_list, read_watch_list
from tests.support.helpers import ROOT

pytestmark = pytest.mark.offline

LAYOUTS = read_layouts(ROOT / "config" / "serials.yaml")
USD, EUR, XTS = ([each for each in LAYOUTS if each.currency == currency] for currency in ("USD", "EUR", "XTS"))
DIGITS = [XTS[0].model_copy(update={"format": "9999999"})]
A, B, C = "KC40712233D", "LF90817264H", "JA55500321E"
LAST = "KC40712299D"
RANGE = f"{A}-{LAST}"


def entries(text, layouts=USD):
    return parse_watch_list(text, layouts).entries


@given(
    st.text("AB1?*", min_size=1, max_size=7).filter(lambda x: x.count("*") <= 2),
    st.text("AB1?", min_size=4, max_size=6),
)
def test_the_watch_list_matches_as_a_regular_expression_would(entry, serial):
    pattern = "".join({"?": ".", "*": ".*"}.get(character, f"[{character}?]") for character in entry)
    assert (WatchList([entry]).match(serial) == entry) == bool(re.fullmatch(pattern, serial))


@settings(max_examples=400)
@given(st.integers(0, 999), st.integers(0, 300), st.text("0123459??", min_size=3, max_size=3))
def test_a_range_matches_what_may_lie_in_it(low, more, number):
    high = min(low + more, 999)
    readings = product(*("0123456789" if digit == "?" else digit for digit in number))
    inside = any(low <= int("".join(digits)) <= high for digits in readings)
    watch_list = WatchList([f"K{low:03}D-K{high:03}D"])
    assert bool(watch_list.match(f"K{number}D")) == inside
    assert bool(watch_list.match(f"?{number}?")) == inside
    assert watch_list.match(f"K{number}E") is None


@pytest.mark.parametrize(
    "text",
    [
        "AB1234567\nCD76*\n",
        "\r\nab 123 4567\r\n\r\ncd-76*",
        "Serial\nAB1234567\nCD76*\n",
        "Stolen in March 2026;;\n;;\nValue;Serial number;Remark\n20;AB1234567;till 4, Main St\n50;CD76**;\n",
        'sep=,\ncase,"SERIAL NO."\n"1001","AB1234567"\n1002,CD76*\n',
        "Ransom notes\n20\tAB1234567\t2026-03-01\n50\tCD76*\t2026-03-02\n",
        "Police report 2026/004711 of 3 March 2026\nCall 555 0100\nserial\nAB1234567\nCD76*\nTotal\nEnd of list",
        "serial,phone,case no,date\nAB1234567,5550100,PD20260047,20260301\nCD76*,5550101,X-1,20260302\nTotal,2\n",
        'serial,remark\nAB1234567,"taken from till 4,\nhanded to police"\nCD76*,"the ""old"" safe, ref 5550100"',
        "serial,from,to,qty\nAB1234567,Branch 12,Branch 14,1\nCD76*,2026-03-01,2026-04-01,100\n",
        "serial,remark,value\nAB1234567,-,20\n,serial not known,50\nCD76*,n/a,1000\n",
        "| No | Serial |\n|---|---|\n| 1 | AB1234567 |\n| 2 | CD76* |\n",
        "serial,batch,change,machine serial\nAB1234567,TX202603010001,-20,SN40412\nCD76*,5550100,0,SN40412\n",
        "Banknote,Amount\nAB1234567,1234567\nCD76*,20\n",
    ],
)
def test_a_watch_list_as_people_save_it(text):
    assert entries(text, XTS) == ["AB1234567", "CD76*"]


@pytest.mark.parametrize(
    "text",
    [
        f'serial,seen by\n{A},Desk 2\n{B},"\n{C},"\n',
        f'serial,comment\n{A},"sack 9\n{B},same\n{C},same\n',
        f"serial\nKC 40712233 D C3\n{B} F6\nA1 {C}",
        f"{A}\nSerial no. {B}\nS/N:{C}",
        f"{A} taken 9 May\n{B} ($20)\n{C} - damaged",
        f"serial\n{A} 100\n{B} 20\n{C} 50 USD",
        f"1. {A}\n2) {B}\n1003 {C}",
        f"Serial No.,Note number\n2001,{A}\n2002,{B}\n2003,{C}",
        f"Serial,Date\n{A},2026-05-01\n\nDate,Serial\n2026-06-01,{B}\n2026-06-02,{C}",
        f"Serial,Date\n{A},2026-05-01\n\nDate;Serial\n2026-06-01;{B}\n2026-06-02;{C}",
        "Prefix,Serial number,Suffix\nKC,40712233,D\nLF,90817264,H\nJA,55500321,E",
        f"Series,Serial\n2013,{A}\n2017A,{B}\n2009,{C}",
        f"Look out for {A}\nserial,remark\n{B},none\nAlso missing is {C}.",
        f"serial,remark\n{A},found with {B} and {C}",
        f'serial\n"{A}, {B}; {C}"',
        f'value,serial\n20,"{A}\n{B}\n{C}"',
        f"{A},{B},{C}",
        f"serial,case\n{A},{B}\n{C},7",
        f"Value,Serial\n$20,{A}\n$20,{B}\n$50,N/A\n$50,unknown\n$100,{C}\nTotal,$240.00",
        f"serial\n$100 bills:\n{A}\n$20\n{B}\n{C}",
        f"Value   Serial        Series\n$20     {A}   2013\n$50     {B}   2017A\n$50     {C}   2004A",
        f"From,To,Notes\n{A},,1\n{B},-,damaged\n{C},n/a,",
        "KC4O712233D\nLF908I7264H\nJA555oo32lE",
        "\uff2b\uff23\uff14\uff10712233D\nLF90817264\u041d\nJ\u0391555\u200b00321\u0415",
    ],
)
def test_every_serial_that_a_person_reads_is_taken(text):
    assert entries(text) == [A, B, C]


@pytest.mark.parametrize(
    "text",
    [
        *(f"{A}{sign}{LAST}" for sign in (" - ", "-", " to ", "..", " ... ", " bis ", "\u2013", " ~ ", " through ")),
        *(f"serial\n{A}{end}" for end in ("-299D", "-99", " to 40712299", " - 99 D", "..2299D")),
        "KC40712233-299D",
        "KC 4071 2233 D - KC 4071 2299 D",
        f"between {A} and {LAST}",
        f"From {A} up to and including {LAST} (bag 2)",
        f"Serial from,Serial to\n{A},{LAST}",
        f"Value;First serial;Last serial;Quantity\n20;{A};{LAST};67",
        f"serial_start,serial_end\n{A},299",
        f"First bill,Last bill,No. of pieces\n{A},{LAST},67",
        f"Opening serial,Closing serial\n{A},{LAST}",
        f"First serial in strap,Last serial in strap\n{A},{LAST}",
        f"Notennummer von;Notennummer bis\n{A};{LAST}",
        "Prefix,Number,Suffix\nKC,40712233 to 40712299,D",
        f"Von;Bis\n{A};{LAST}",
        f"Serial,To\n{A},{LAST}",
        f"{A},to,{LAST}",
        f"{A}\t-\t{LAST}",
        "Prefix,From,To,Suffix\nKC,40712233,40712299,D",
        "Suffix,To,From,Prefix\nD,40712299,40712233,KC\n,,,Total",
        "Prefix,Number,Suffix\nKC,40712233-40712299,D",
        f"date,remark\n2026-05-01,strap {A} to {LAST} is missing",
    ],
)
def test_a_range_is_one_entry(text):
    assert entries(text) == [RANGE]


@pytest.mark.parametrize(
    ("text", "layouts", "listed", "other"),
    [
        ("KC407122XXD", USD, "KC40712299D", "KC40712399D"),
        ("KC407122XXX", USD, "KC40712299D", "KC40712399D"),
        ("KC40712299x", USD, "KC40712299D", "KC40712298D"),
        ("KC40712299X", USD, "KC40712299X", "KC40712299D"),
        ("KC40712299★", USD, "KC40712299*", "KC40712298*"),
        ("KC40712200* - KC40712299*", USD, "KC40712250*", "KC40712350*"),
        ("KC00000001D - KC96000000D", USD, "KC5???????D", "KC96000001D"),
        ("XO1234567890", EUR, "X01234567890", "X11234567890"),
        ("X00000000002-X99999999992", EUR, "X51234567890", "XA1234567890"),
        ("X1234* 100", EUR, "X12345678901", "X22345678901"),
        ("No,Serial\n1,0012345", DIGITS, "0012345", "1012345"),
    ],
)
def test_what_an_entry_catches(text, layouts, listed, other):
    watch_list = parse_watch_list(text, layouts)
    assert watch_list.match(listed) == watch_list.entries[0]
    assert watch_list.match(other) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("serial\n", "no serial numbers"),
        (f"{A}\n1.23E+11\n", "line 2.*rounded"),
        (f"KC407#2233D\n{A}\n", "line 1"),
        (f"{A}\n#!\n", "line 2"),
        (f"{A}\n*\n", "line 2.*every note"),
        (f"{A}\nUA1234567890", "line 2.*fits no serial format"),
        (f"KC712233D\n{A}", "line 1.*fits no serial format"),
        (f"serial\n{A}\n40712234", "line 3.*leading zeros"),
        (f"serial\n{A}\nZZZZZZ*", "line 3.*fits no serial format"),
        ("Prefix,Serial,Suffix\nKC,712233,D", "line 2"),
        ('Prefix,Serial,Suffix\nKC,40712233,D\n",40712234,"', "line 3"),
        (f"serial,remark\n{A},also LF9081726H", "line 2.*LF9081726H"),
        (f"serial,remark\n{A},also 90817264", "line 2.*90817264"),
        (f"serial,remark\n{A},and all starting with LF908", "line 2.*part of a serial"),
        (f"Missing: LF 9081 726 H\nserial\n{A}", "line 1"),
        (f"serial\n{A}{B}", "line 2"),
        (f"{A} - {B}", "line 1.*differ in their letters"),
        (f"{LAST} - {A}", "line 1.*ends before it begins"),
        (f"{A} - 5000", "line 1.*value or be a range"),
        ("KC407* - KC409*", "line 1"),
        (f"{A},{LAST}", "line 1.*two serials or a range"),
        (f"From    To\n{A}    {LAST}", "line 2.*two serials or a range"),
        (f"Serial od,Serial do\n{A},{LAST}", "line 2.*two serials or a range"),
        (f"serial\n{A} jusqu'a {LAST}", "line 2.*two serials or a range"),
        (f"{A},299D", "line 1"),
        (f"{A}/34/35", "line 1.*more notes"),
        (f"{A} and the following 99", "line 1.*more notes"),
        (f"{A} (100 notes)", "line 1.*more notes"),
        (f"serial,remark\n{A},100 consecutive notes", "line 2.*more notes"),
        (f"serial,quantity\n{A},100", "line 2.*more notes"),
        *(
            (f"serial,{x}\n{A},100", "line 2.*more notes")
            for x in ("No. of pieces", "# of bills", "Bill count", "Notes")
        ),
        *((f"serial;qty\n{A};{x}", "line 2.*more notes") for x in ("1,000", "1.000", "100.0", "x100")),
        *((f"serial,remark\n{A},{x}", "line 2.*more notes") for x in ("+99", "strap of 100", "first")),
        (f"from,to,quantity\n{A},{LAST},68", "line 2.*more notes"),
        (f"{A}-299, 600-650", "line 1.*more notes"),
        (f"from,to\n{A},end of strap", "line 2.*lacks its end"),
        (f"{A}\n- {LAST}", "line 2.*may end a range"),
        (f"Low serial: {A}\nHigh serial: {LAST}", "line 1.*one end"),
        (f"KC 407122(33-99) D\n{B}", "line 1"),
        (f"Starting serial,Value\n{A},20", "line 2"),
        (f"{A} -\n{LAST}", "line 1.*one end"),
        (f"{A}\nto\n{LAST}", "line 2"),
        (f"{A}\n...\n{LAST}", "line 2"),
        (f"From: {A}\nTo: {LAST}", "line 1.*one end"),
        (f"From,{A}\nTo,{LAST}", "line 1"),
        (f"from,to\n,{LAST}", "line 2"),
        ("KL4071223D", "line 1.*fits no serial format"),
        (f"{A}/E", "line 1.*other letters"),
        (f"LF or {A}", "line 1.*other letters"),
        (f"{A}\nand 29 more", "line 2"),
        (f"{A}\nall LF notes", "line 2.*in words"),
        (f"serial,remark\n{A},also 234D and 235D", "line 2.*more notes"),
        (f"serial,remark\n{A},run ends at {LAST}", "line 2.*two serials or a range"),
        (f"{A},{LAST},{B},LF90817299H", "line 1.*two serials or a range"),
    ],
)
def test_a_watch_list_that_could_miss_a_note_is_refused(text, message, tmp_path):
    (tmp_path / "list.csv").write_text(text, "utf-8-sig")
    with pytest.raises(InputError, match=rf"list\.csv: .*{message}"):
        read_watch_list(tmp_path / "list.csv", USD)


def test_dashes_for_bullets_make_no_range():
    assert entries(f"Stolen:\n- {A}\n- {LAST}") == [A, LAST]


def test_a_column_of_letters_does_not_hide_a_serial_that_is_whole_without_it():
    assert entries("Letter,Serial\nK,C40712233D") == [A, "C40712233D"]


def test_a_number_that_lost_its_leading_zeros_is_refused():
    with pytest.raises(ValueError, match=r"line 3.*leading zeros"):
        entries("serial\n1234567\n12345", DIGITS)


def test_a_pack_that_could_not_match_an_entry_is_objected_to():
    watch_list = parse_watch_list(f"serial\n*233*\n{RANGE}", USD)
    assert watch_list.objection_to(USD) is None
    assert watch_list.objection_to(USD + EUR) is None
    assert watch_list.objection_to(EUR).startswith(f"line 3 of the watch list has {RANGE}, which fits no serial format")
    assert "it has none" in watch_list.objection_to([])


def test_too_many_stars_are_refused():
    with pytest.raises(ValueError, match="line 2001: too long"):
        entries("\n".join(f"KC{number:04}*" for number in range(2001)))


FILLERS = [*',;\t|\n\n"-* ', "serial", "from", "to", "prefix", "qty", "remark", "case", "20", "7", "1.5.2026", "$", "A"]
NOISE = st.lists(st.sampled_from(FILLERS), max_size=8).map(" ".join)


@settings(max_examples=500)
@given(NOISE, NOISE, NOISE)
def test_a_serial_anywhere_is_caught_or_the_list_is_refused(before, between, after):
    try:
        watch_list = parse_watch_list(f"{before} {A} {between} {B} {after}", USD)
    except ValueError as error:
        assert re.match(r"line \d+: ", str(error))
        return
    assert watch_list.match(A)
    assert watch_list.match(B)


@given(st.text('AB19?*,;"\t\n\r serial-.x²', max_size=60), st.sampled_from([USD, XTS, DIGITS]))
def test_any_text_gives_entries_that_fit_or_a_message(text, layouts):
    try:
        watch_list = parse_watch_list(text, layouts)
    except ValueError as error:
        assert re.match(r"line \d+: |it lists no", str(error))
        return
    assert watch_list.objection_to(layouts) is None
