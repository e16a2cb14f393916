"""The office's tables against the machines' own."""

import tarfile
from contextlib import closing
from decimal import Decimal

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import delete, text, update

from counterd.audit.log_view import serial_pattern
from counterd.audit.reader import read_log
from counterd.audit.summaries import summarise_batch
from counterd.errors import InputError
from counterd.ledger import records
from counterd.ledger.day import day_of
from counterd.office import logs, overview, sender, serials, tables
from counterd.office.database import REVISION, VERSION_TABLE, connect, database_url
from counterd.office.held_log import HeldLog
from counterd.office.importing import import_log
from counterd.office.intake import Intake, bring_up_to_date
from counterd.office.overview import Overview, Wanted
from tests.support.helpers import ROOT, counterd
from tests.support.logs import notes
from tests.support.offices import Books, closing_it, machines_table, note, offices_table, rows_of

pytestmark = pytest.mark.offline


def recount(ledger):
    return ledger.deposit.recount_record("batch")


def today(machine):
    return day_of(notes(machine.state)[0].time)


def test_the_migrations_make_the_tables_that_the_code_uses(database):
    assert ScriptDirectory(str(ROOT / "counterd/office/migrations")).get_current_head() == REVISION
    with database.reading() as db:
        context = MigrationContext.configure(db, opts={"version_table": VERSION_TABLE, "compare_type": False})
        assert compare_metadata(context, tables.metadata) == []


def test_a_database_of_a_later_release_is_left_alone(database, url, tmp_path):
    with database.writing() as db:
        db.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(InputError, match="upgrade counterd"):
        connect(database_url(url, tmp_path), create=True)


@pytest.mark.parametrize("stored", sorted((ROOT / "tests/stored").glob("state-*.tar.xz")), ids=lambda path: path.name)
def test_the_logs_of_earlier_releases_come_in_whole(database, stored, tmp_path, monkeypatch):
    monkeypatch.setattr(sender, "RECORDS_IN_A_PARCEL", 10)
    with tarfile.open(stored) as archive:
        archive.extractall(tmp_path / "stored", filter="data")
    for log in (tmp_path / "stored").rglob("audit.db"):
        done = import_log(database, log.parent)
        assert offices_table(database, machine=done.machine) == machines_table(log.parent) != []
        with database.reading() as db, read_log(log.parent) as own:
            held = HeldLog(db, logs.named(db, done.machine))
            assert summarise_batch(held, 1) == summarise_batch(own, 1)
            assert (done.records, held.checkpoint()) == (own.size(), own.checkpoint())


def test_the_day_adds_up_with_over_and_short_apart_and_survives_being_derived_afresh(database, tmp_path):
    north, south = Books(tmp_path / "north"), Books(tmp_path / "south")
    north.deposit("Bäckerei 100%", 50, 20, note(50, reason="suspect"), expected="60.25")
    south.deposit("Kiosk", 20, expected=50)
    south.deposit("Late", 5, expected=500, close=False)
    for machine in (north, south):
        import_log(database, machine.state)
    south.write(records.Adjustment(batch=1, currency="EUR", amount=Decimal("0.10"), comment="A coin"))
    import_log(database, south.state)

    def seen():
        with database.reading() as db:
            office = Overview(db)
            days = {office.logs[log].name: x.totals for log, x in office.day(today(north)).items()}
            assert [x.reference for _, x in office.unfinished(today(north), 10)[0]] == ["Late"]
            assert [x.reference for _, x in office.newest(Wanted(reference=" BÄCKEREI 100% "), 10)] == ["Bäckerei 100%"]
            assert office.newest(Wanted(reference="_"), 10) == []
            assert office.count_waiting_suspects() == 1
        return {name: (x.deposits, x.tally.totals["EUR"], x.over, x.short) for name, x in days.items()}

    right = {
        "north": (1, 70, {"EUR": Decimal("9.75")}, {}),
        "south": (2, Decimal("25.10"), {}, {"EUR": Decimal("-29.90")}),
    }
    assert seen() == right
    with database.writing() as db:
        db.execute(delete(tables.days))
        db.execute(update(tables.logs).values(fold_version="0.0"))
    bring_up_to_date(database)
    assert seen() == right
    assert offices_table(database) == machines_table(north.state, south.state)


def test_an_old_deposit_is_still_found_by_the_beginning_of_its_reference(database, tmp_path, monkeypatch):
    monkeypatch.setattr(overview, "SEARCHED_WITHIN", 0)
    machine = Books(tmp_path / "north")
    machine.deposit("Old bakery", 5)
    machine.deposit("New bakery", 5)
    import_log(database, machine.state)
    with database.writing() as db:
        db.execute(update(tables.deposits).where(tables.deposits.c.batch == 1).values(day="2001-01-01"))
        found = [[x.batch for _, x in Overview(db).newest(Wanted(reference=text), 5)] for text in ("bakery", "OLD b")]
    assert found == [[2], [1]]


def test_a_serial_is_found_however_it_is_typed_or_was_read(database, tmp_path):
    machine = Books(tmp_path / "north")
    read = ["AB1234567", "AB12?45?7", "ZZ9999567", "QQ0000000"]
    *_, wrong, _ = machine.deposit("A", *(note(20, serial) for serial in read))
    machine.write(records.SerialCorrected(note=wrong, serial="QQ000000?", read=read[-1], watched=None))
    import_log(database, machine.state)
    with database.reading() as db:

        def found(typed):
            return sorted(row.serial for row in serials.search(db, serial_pattern(typed), 10))

        assert found("ab 1234-567") == ["AB1234567", "AB12?45?7"]
        assert found("*567") == ["AB1234567", "ZZ9999567"]
        assert found("A?12*") == found("*B12*") == ["AB1234567", "AB12?45?7"]
        assert found("QQ0000001") == ["QQ000000?"]
        assert found("AB123456") == []
        with pytest.raises(InputError, match="not a serial"):
            found("%")


def test_only_a_serial_that_stands_twice_in_one_days_totals_is_a_twin(database, tmp_path):
    north, south = Books(tmp_path / "north"), Books(tmp_path / "south")
    refed = note(20, "REFED", "double"), note(20, "REFED")
    north.deposit("A", note(20, "TWIN"), note(20, "OTHERVALUE"), note(20, "UNSUR?"), note(20, "LATER"), *refed)
    _, _, _, misread = south.deposit(
        "B", note(20, "TWIN"), note(50, "OTHERVALUE"), note(20, "UNSUR?"), note(20, "LATEB")
    )[:4]
    south.deposit("C", note(20, "RECOUNTED"), close=False)

    def twins():
        for machine in (north, south):
            import_log(database, machine.state)
        with database.reading() as db:
            return {group[0].serial: len(group) for group in serials.twins_of(db, today(north), 10)}

    assert twins() == {"TWIN": 2}
    south.write(recount, note(20, "RECOUNTED", recount=True))
    south.write(records.SerialCorrected(batch=1, note=misread, serial="LATER", read="LATEB", watched=None))
    assert twins() == {"TWIN": 2, "LATER": 2}


class Unreliable(Intake):
    """Loses requests and replies, and gets old requests again."""

    def __init__(self, database, name):
        super().__init__(database, name)
        self.mishap, self.earlier = None, []

    def take(self, parcel):
        self.earlier.append(parcel)
        if self.mishap == "request lost":
            raise ConnectionError
        position = super().take(parcel)
        if self.mishap == "reply lost":
            raise ConnectionError
        if self.mishap == "repeated":
            for old in self.earlier:
                super().take(old)
        return position


@settings(max_examples=15)
@given(st.lists(st.sampled_from(["count", "count", "request lost", "reply lost", "repeated", "restart"]), max_size=12))
def test_no_record_is_lost_or_doubled_whatever_becomes_of_the_messages(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("unreliable")
    machine = Books(folder / "north")
    machine.deposit("A", 20, close=False)
    with closing(connect(database_url(None, folder), create=True)) as database:
        with database.writing() as db:
            logs.enter(db, "north")
        office = Unreliable(database, "north")
        shipping = sender.Sender(machine.state, office)
        for step in [*steps, None]:
            office.mishap = step
            if step == "count":
                machine.write(note(5), closing_it)
                machine.deposit("B", 10, close=False)
            elif step == "restart":
                shipping = sender.Sender(machine.state, office)
            else:
                try:
                    while shipping.send():
                        pass
                except ConnectionError:
                    continue
        assert offices_table(database) == machines_table(machine.state)


def test_the_commands_import_what_is_sound_and_name_what_is_not(tmp_path):
    north, south, office = Books(tmp_path / "north"), Books(tmp_path / "south"), ("--state", tmp_path / "office")
    north.deposit("=A", 20)
    early = north.copy(tmp_path / "early")
    north.deposit("B", 50)
    south.deposit("C", 5)
    assert "no office here yet" in counterd("office", "export", *office, status=2).stderr
    done = counterd("office", "import", north.state, early.state, south.state, *office, status=1)
    assert "north: its log has been shortened" in done.stderr
    assert rows_of(counterd("office", "export", *office).stdout) == machines_table(north.state, south.state)
    assert "Alert 1, north" in counterd("office", "status", *office, status=1).stdout
    unreachable = counterd("office", "export", "--database", f"postgresql://a:secret@/b?host={tmp_path}", status=2)
    assert "cannot be used" in unreachable.stderr
    assert "secret" not in unreachable.stderr
