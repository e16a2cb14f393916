"""A day's figures, its close, and what changes afterwards."""

import sqlite3
from collections import defaultdict
from decimal import Decimal
from uuid import uuid4

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from counterd.audit import reader, schema
from counterd.audit.figures import day_figures, deposit_in_full
from counterd.audit.reader import Reader, read_log
from counterd.audit.reports import MachineDay, day_report, machines_report
from counterd.audit.summaries import summarise_batch, summarise_day
from counterd.errors import InputError
from counterd.ledger import records
from counterd.ledger.day import Share
from counterd.machine.situation import QuestionError
from counterd.verdict.reasons import Reason
from tests.support.bench import Note
from tests.support.days import BEN, OLGA, SAM, day_before, days_ago, deposit
from tests.support.helpers import counterd
from tests.support.papers import amounts_in, report_total

pytestmark = pytest.mark.offline


def figures(bench, date="today"):
    with read_log(bench.state) as log:
        return day_figures(log, date, 0)


def after_close(day):
    return [each["batch"] for each in day["batches"] if each["after_close"]]


@pytest.fixture
def bench(make_bench):
    """One deposit is over by 10, one is short by 30, and one had no amount expected."""
    bench = make_bench()
    deposit(bench, OLGA, "till 1", "60", 20, 50)
    deposit(bench, BEN, "till 2", "50", 20, Note(10, refused=Reason.HALF))
    deposit(bench, OLGA, "till 3", None, 5)
    return bench


def test_a_closed_day_has_its_over_and_short_on_every_paper(bench, papers):
    reply = bench.command("closeday", SAM, comment="Bag 7")
    sums = {"totals": {"EUR": "95"}, "expected": {"EUR": "110"}, "over": {"EUR": "10"}, "short": {"EUR": "-30"}}
    (record,) = bench.records("day_closed")
    for each in (reply, record, figures(bench), figures(bench)["closed"]):
        assert {key: each[key] for key in sums} == sums
    assert (record["operator"], record["batch"], figures(bench)["day_state"]) == ("sam", 0, "closed")
    receipt = papers.day_receipt()
    assert "By sam Bag 7 Deposits 3" in receipt
    assert "Total, 4 notes 95 EUR Expected 110 EUR Over +10 EUR Short -30 EUR" in receipt
    assert receipt.endswith("Over and short Batch 1 (till 1) +10 EUR Batch 2 (till 2) -30 EUR")
    assert "by sam, with 95 EUR, over +10 EUR and short -30 EUR. Bag 7" in papers.day_report()
    with pytest.raises(InputError, match="closed already"):
        bench.command("closeday", SAM)


def test_what_is_open_or_unsettled_is_asked_about_and_named(bench, papers):
    deposit(bench, OLGA, "kiosk", None, 10, 10, close=False)
    bench.command("recount", scope="batch")
    bench.run(*bench.take("s0")[:1]).command("recounted", force=True)
    bench.command("close")
    bench.command("open", reference="late")
    named = ["Batch 4 (kiosk) waits for a supervisor. Its recount differs by -10 EUR.", "Batch 5 (late) is still open."]
    with pytest.raises(QuestionError) as asked:
        bench.command("closeday", SAM)
    assert not bench.records("day_closed")
    (answer,) = asked.value.answers
    assert bench.command(answer.command, SAM, **answer.arguments)["unfinished"] == [4, 5]
    for paper in (asked.value.question, papers.day_receipt(), papers.day_report()):
        assert all(sentence in paper for sentence in named)
    assert (figures(bench)["unfinished"], figures(bench)["open"]) == ([4], [5])


def test_a_later_count_shows_as_such_until_the_day_is_closed_again(bench, papers):
    bench.command("closeday", SAM)
    deposit(bench, BEN, "late", None, 50)
    day = figures(bench)
    assert (day["day_state"], after_close(day)) == ("changed", [4])
    assert (day["closed"]["totals"], day["totals"]) == ({"EUR": "95"}, {"EUR": "145"})
    assert "CHANGED SINCE IT WAS CLOSED Closed with 95 EUR" in papers.day_receipt()
    assert "AFTER THE CLOSE Batch 4 (late) 50 EUR" in papers.day_receipt()
    assert papers.day_report().count("counted or changed after the close") == 1
    bench.command("closeday", SAM)
    assert (figures(bench)["day_state"], after_close(figures(bench))) == ("closed", [])
    assert "Closed again" in papers.day_receipt()


def test_changes_that_cancel_out_still_show_and_a_review_is_none(bench):
    bench.command("closeday", SAM)
    (reject,) = (note for note in bench.records("note") if note["reason"])
    bench.command("review", SAM, record=reject["seq"], outcome="confirmed")
    bench.command("void", SAM, record=bench.records("review")[0]["seq"])
    assert figures(bench)["day_state"] == "closed"
    bench.command("adjust", SAM, batch=1, amount="5", comment="Found")
    bench.command("void", SAM, record=bench.records("adjustment")[0]["seq"])
    assert (figures(bench)["day_state"], after_close(figures(bench))) == ("changed", [1])


def test_money_goes_by_its_day_and_a_difference_by_the_day_of_the_close(make_bench):
    bench, yesterday = make_bench(), day_before()
    with days_ago():
        deposit(bench, OLGA, "early", "30", 20)
        deposit(bench, OLGA, "night", "100", 50, close=False)
    bench.command("closeday", SAM, date=yesterday, force=True)
    bench.run(20).command("close")
    before, now = figures(bench, yesterday), figures(bench)
    assert (before["totals"], before["short"], before["day_state"]) == ({"EUR": "70"}, {"EUR": "-10"}, "closed")
    assert (now["totals"], now["short"], now["batches"][0]["reference"]) == ({"EUR": "20"}, {"EUR": "-30"}, "night")

    bench.command("adjust", SAM, batch=1, amount="10", comment="It lay under the machine")
    before, now = figures(bench, yesterday), figures(bench)
    assert (before["totals"], before["short"], after_close(before)) == ({"EUR": "70"}, {}, [1])
    assert now["totals"] == {"EUR": "30"}


@pytest.mark.parametrize(
    ("caller", "date", "message"),
    [(OLGA, "today", "role supervisor"), (SAM, "2999-01-01", "has not begun"), (SAM, "31.3.", "not a date such as")],
)
def test_a_close_is_refused_with_its_cause(make_bench, caller, date, message):
    with pytest.raises(InputError, match=message):
        make_bench().command("closeday", caller, date=date)


def test_no_day_is_closed_while_notes_move(make_bench):
    bench = make_bench()
    bench.load(10, 10, 10).command("start")
    bench.steps(3)
    with pytest.raises(InputError, match="stop the feed first"):
        bench.command("closeday", force=True)


def test_the_command_line_gives_a_days_receipt_and_finds_part_of_a_reference(bench, tmp_path):
    counterd("audit", "report", "--state", bench.state, "--day", "today", "--format", "escpos", "-o", tmp_path / "day")
    assert b"THE DAY IS NOT CLOSED" in (tmp_path / "day").read_bytes()
    counterd("audit", "report", "--state", bench.state, "--deposit", "LL  2", "-o", tmp_path / "batch.html")
    assert report_total((tmp_path / "batch.html").read_text()) == {"EUR": 20}


def test_a_report_of_several_machines_adds_them_up(bench):
    with read_log(bench.state) as log:
        totals = summarise_day(log, "today").totals
    page = machines_report("2026-03-31", [MachineDay("a", totals, "open"), MachineDay("<b>", totals, "open")])
    assert report_total(page) == {"EUR": 190}
    assert amounts_in(page.partition("Short")[2].partition("</tr>")[0]) == {"EUR": -60}
    assert "<td>&lt;b&gt;</td>" in page


def test_forgeries_that_are_fed_again_are_not_more_forgeries(make_bench, papers):
    bench = make_bench()
    bench.run(20, *[Note(50, forged=True) for _ in range(10)])
    assert "Rejected 10 times Suspect notes 10" in papers.receipt(1)
    for _ in range(2):
        bench.run(*bench.take("reject"))
    assert "Rejected 30 times Suspect notes at least 10, rejected 30 times" in papers.receipt(1)
    for paper in (papers.report(1), papers.day_report()):
        assert "Suspect notes: at least 10, rejected 30 times" in paper


def test_a_days_notes_are_not_read_one_by_one(make_bench, monkeypatch):
    bench = make_bench()
    deposit(bench, OLGA, "till 1", None, *[20] * 60)
    kinds, read = [], reader.read_entry
    monkeypatch.setattr(reader, "read_entry", lambda *row: kinds.append(row[2]) or read(*row))
    with read_log(bench.state) as log:
        assert report_total(day_report(log, "today")) == {"EUR": 1200}
    assert kinds.count("note") == 1


VARIED = ("operator", "counted", "currency", "value", "authenticity", "fitness", "reason", "second_pass", "pocket")
ANY_NOTE = st.builds(
    records.Note,
    batch=st.just(1),
    operator=st.sampled_from([None, "olga", "ben"]),
    counted=st.booleans(),
    currency=st.sampled_from([None, "EUR", "USD"]),
    value=st.sampled_from([None, Decimal(5), Decimal("0.50")]),
    authenticity=st.sampled_from(["genuine", "unchecked"]),
    fitness=st.sampled_from(["fit", "unfit"]),
    reason=st.sampled_from([None, "double", "suspect"]),
    second_pass=st.booleans(),
    pocket=st.sampled_from(["s0", "reject"]),
)


@seed(0)
@settings(max_examples=30)
@given(ANY_NOTE, st.lists(st.tuples(ANY_NOTE, st.sampled_from(VARIED), st.booleans())))
def test_alike_notes_add_up_as_they_do_one_by_one(usual, changes):
    """Each differs from the usual note in one field, so a field that the grouping overlooks would show."""
    database, shares = sqlite3.connect(":memory:"), defaultdict(lambda: Share(""))
    database.execute(schema.STATEMENTS[0])
    written = [("2026-03-30", records.BatchOpened(batch=1)), ("2026-03-30", usual)]
    for other, field, next_day in changes:
        changed = usual.model_copy(update={field: getattr(other, field)})
        written += [("2026-03-31" if next_day else "2026-03-30", changed)] * 2
    for seq, (day, record) in enumerate(written, 1):
        time, body = f"{day}T12:00:00+00:00", record.model_dump_json()
        columns = schema.derived_columns(time, record.kind, record.stored())
        row = (seq, time, record.kind, body, uuid4().bytes, *columns)
        database.execute(f"INSERT INTO records VALUES ({'?, ' * 11}?)", row)
        shares[day].apply(records.Entry(seq, time, record))
    log = Reader(database)
    quick, quick_shares = log._fold(1)
    assert deposit_in_full(quick) == deposit_in_full(summarise_batch(log, 1)[0])
    assert {day: (x.tally, x.operators) for day, x in quick_shares.items()} == {
        day: (x.tally, x.operators) for day, x in shares.items()
    }
