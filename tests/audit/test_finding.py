"""Finding deposits and notes, and recording what a person found out about a note."""

import json

import pytest

from counterd.audit import reader
from counterd.audit.export import json_lines
from counterd.audit.reader import Filter, read_log
from counterd.errors import InputError
from counterd.machine.situation import QuestionError
from counterd.verdict.reasons import Reason
from tests.support.bench import Note
from tests.support.days import ABE, BEN, OLGA, SAM, days_ago, deposit
from tests.support.logs import notes

pytestmark = pytest.mark.offline


def found(bench, **wanted):
    return [note.seq for note in notes(bench.state, **wanted)]


def test_a_reference_is_found_by_any_part_in_any_case(make_bench):
    bench = make_bench()
    for reference in ("Till 4", "till 41", "Straße  7", "100%", "mistyped"):
        deposit(bench, OLGA, reference, None, 10, close=reference != "mistyped")
    bench.command("open", reference="Ｔill 5", rename=True)  # noqa: RUF001
    with read_log(bench.state) as log:
        assert log.batches_named(" TILL  4 ", 9) == [1, 2]
        assert log.batches_named("till", 2) == [5, 2]
        assert [log.batches_named(text, 9) for text in ("strasse 7", "%", "_", "mistyped")] == [[3], [4], [], []]
    assert len(found(bench, reference="TILL")) == 3
    assert (len(found(bench, deposit="Till 4")), found(bench, deposit="till")) == (1, [])


def test_an_operator_and_a_reason_are_found_as_the_page_spells_them(make_bench):
    bench = make_bench()
    deposit(bench, OLGA, "a", None, 10, Note(10, refused=Reason.TURN_OVER))
    deposit(bench, BEN, "b", None, 10)
    assert len(found(bench, operator=" Olga")) == 2
    assert found(bench, reason="Turn over") == found(bench, rejected=True) != []


def test_a_note_goes_by_its_serial_as_last_corrected(make_bench, papers):
    bench = make_bench()
    bench.run(Note(20, serial="AB1234567"))
    (seq,) = found(bench)
    for serial in ("CD0000001", "EF55555?5"):
        bench.command("serial", record=seq, serial=serial)
    assert [found(bench, serial=x) for x in ("AB1234567", "CD0000001", "ef 5555595", "EF*")] == [[], [], [seq], [seq]]
    (row,) = papers.rows(kind="note")
    assert (row["serial"], row["serial_read"]) == ("EF55555?5", "AB1234567")
    with read_log(bench.state) as log:
        (whole,) = map(json.loads, json_lines(log, Filter(kind="note")))
    assert (whole["serial"], whole["corrected_serial"]) == ("AB1234567", "EF55555?5")
    for correction in reversed(bench.records("serial_corrected")):
        bench.command("void", record=correction["seq"])
    assert [found(bench, serial=x) for x in ("AB1234567", "EF*")] == [[seq], []]


def test_unsure_serials_are_sought_in_the_whole_batch_and_not_among_the_voided(make_bench, monkeypatch):
    monkeypatch.setattr(reader, "PAGE", 2)
    bench = make_bench()
    bench.run(*[Note(20, serial=serial) for serial in ("A?1", "A?2", "AA3", "AA4", "AA5")])
    bench.command("recount", scope="batch")
    bench.run(*bench.take("s0"))
    first, second, third, *_ = found(bench)[5:]
    bench.command("serial", record=second, serial="AA2")
    bench.command("serial", record=third, serial="A?3")
    with read_log(bench.state) as log:
        assert [note.seq for note in log.with_serials(1, unsure=True, limit=2)] == [third, first]
        assert [note.seq for note in log.with_serials(1, unsure=False, before=third)] == [second, first]


def test_a_correction_is_recorded_once_and_an_old_one_needs_a_supervisor(make_bench):
    bench = make_bench()
    with days_ago(2):
        deposit(bench, OLGA, "old", None, Note(20, serial="AB1"))
    deposit(bench, OLGA, "just closed", None, Note(20, serial="AB2"))
    old, recent = found(bench)
    with pytest.raises(InputError, match=r"batch 1 was closed on .*only a supervisor"):
        bench.command("serial", OLGA, record=old, serial="AB7")
    for _ in range(2):
        bench.command("serial", SAM, record=old, serial="AB7")
        bench.command("serial", OLGA, record=recent, serial="ab 8")
    assert [each["serial"] for each in bench.records("serial_corrected")] == ["AB7", "AB8"]


def test_a_review_is_recorded_once_and_another_persons_is_not_overridden_unasked(make_bench):
    bench = make_bench()
    bench.run(Note(50, forged=True))
    (seq,) = found(bench)
    for _ in range(2):
        bench.command("review", ABE, record=seq, outcome="confirmed", comment="No thread", ask=True)
    with pytest.raises(QuestionError, match="abe has marked this note as confirmed: No thread") as asked:
        bench.command("review", SAM, record=seq, outcome="overturned", ask=True)
    bench.command("review", SAM, record=seq, outcome="handed_in", ask=True)
    bench.command("review", SAM, **asked.value.answers[0].arguments)
    assert [each["outcome"] for each in bench.records("review")] == ["confirmed", "handed_in", "overturned"]
