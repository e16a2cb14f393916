import time

from counterd.audit import log
from counterd.audit.reader import Filter, read_log
from counterd.audit.store import Store
from counterd.cli.feeding import feed_sheets


def test_a_slow_disk_delays_a_count_of_files_and_does_not_fail_it(packs, mint, monkeypatch, tmp_path):
    write, notes = Store.write, []

    def slow_with_notes(store, group):
        if any(posting.entry.record.kind == "note" for posting in group):
            time.sleep(0.3)
        return write(store, group)

    monkeypatch.setattr(log, "SLOW_S", 0.1)
    monkeypatch.setattr(Store, "write", slow_with_notes)
    sheets = [mint.note("10", wear=0)] * 60
    assert feed_sheets(sheets, packs, lambda _, note: notes.append(note), state=tmp_path) == []
    assert [note.counted for note in notes] == [True] * 60
    with read_log(tmp_path) as written:
        assert {entry.record.name for entry in written.entries(Filter(kind="fault"))} == {"disk_slow"}
