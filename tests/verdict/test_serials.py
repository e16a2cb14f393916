import re
import struct
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum.eu import banknote

from benchmarks import serials as benchmark
from counterd.audit.reader import Filter, read_log
from counterd.audit.verify import verify
from counterd.imaging.note_files import write_capture
from counterd.verdict.examiner import Examiner
from counterd.verdict.fitness.limits import Limits
from counterd.verdict.jury import Jury
from counterd.verdict.labels import read_labels
from counterd.verdict.pack import SHIPPED, load_pack
from counterd.verdict.pack_set import PackSet
from counterd.verdict.reasons import Reason
from counterd.verdict.serials.decoding import ALPHABET, align, class_of, spell
from counterd.verdict.serials.layout import positions, read_layouts
from counterd.verdict.serials.reader import SerialReader
from counterd.verdict.serials.watch_list import WatchList
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.sensor_build import SensorBuild
from counterd_drivers.simulator.xts.mint import Mint
from tests.support.helpers import ROOT, counterd, json_lines

pytestmark = pytest.mark.offline

EURO = positions("AA9999999999")


def columns(text, doubts=None):
    """What the network would say of cleanly printed text. `doubts` gives a position's rival and its probability."""
    probabilities = np.zeros((3 * len(text) + 12, len(ALPHABET)), np.float32)
    probabilities[:, 0] = 1
    for position, character in enumerate(text):
        rival, share = (doubts or {}).get(position, (" ", 0))
        probabilities[6 + 3 * position, 0] = 0
        probabilities[6 + 3 * position, class_of(character)] += 1 - share
        probabilities[6 + 3 * position, class_of(rival)] += share
    return probabilities


def read(form, *copies, **options):
    return spell([align(copy, form) for copy in copies], form, **options)


def test_the_format_names_lookalikes_and_passes_over_other_print():
    assert read(positions("AA9999"), columns("7 0I1023", {3: ("1", 0.3)})) == "OI1023"
    assert read(positions("[A-C]9999"), columns("Q1234")) == "?1234"
    assert read(positions("A9999[A-Z*]"), columns("B1234*")) == "B1234*"


def test_a_doubt_is_a_question_mark_unless_the_other_copy_settles_it():
    form, smudged = positions("A99999"), columns("K12345", {3: ("8", 0.4)})
    assert read(form, smudged) == "K12?45"
    assert read(form, smudged, smudged) == "K12?45"
    assert read(form, smudged, columns("K12345")) == "K12345"
    assert read(form, columns("K12845"), columns("K12345")) == "K12?45"
    assert read(form, columns("K12 45")) == "K12?45"
    assert read(form, columns("      ")) == "??????"
    assert read(form, columns("      "), columns("K12345")) == "K12345"


def test_the_euro_check_digit_confirms_and_refuses():
    assert banknote.is_valid(good := "VA0750485684")
    assert read(EURO, columns(good, {5: ("8", 0.4)})) == "VA075?485684"
    assert read(EURO, columns(good, {4: ("6", 0.4)}), euro_check=True) == good
    assert read(EURO, columns(good, {5: ("9", 0.4)}), euro_check=True) == "VA075?485684"
    assert "?" in read(EURO, columns("VA0750485884"), euro_check=True)


@given(st.text("A9X[]-*Zab ", max_size=20))
def test_a_format_is_understood_or_refused(form):
    try:
        allowed = positions(form)
    except ValueError:
        return
    assert 4 <= len(allowed) <= 14
    assert all(re.fullmatch(r"[0-9A-Z*]+", each) for each in allowed)


def test_the_shipped_packs_hold_the_example_layouts():
    layouts = read_layouts(ROOT / "config" / "serials.yaml")
    for path in SHIPPED.glob("*.pack"):
        manifest = load_pack(path.stem).manifest
        assert manifest.serials == [layout for layout in layouts if layout.currency == path.stem[:3]]
        assert all(manifest.layout_of(x, "front") or manifest.layout_of(x, "back") for x in manifest.designs)


def test_simulated_serials_are_read_at_200_dpi():
    found = benchmark.simulated(20)
    assert found["exact"] >= 19
    assert found["exact"] + found.get("unsure", 0) == 20


def test_real_dollars_are_read(real_notes):
    labels = [x for x in read_labels(real_notes) if x.split == "test" and x.currency == "USD"]
    found = benchmark.outcomes(benchmark.real_sheets(labels), load_pack("USD"))
    assert found["exact"] >= 0.9 * found["notes"] > 20
    assert "wrong" not in found


def test_a_lost_character_is_unsure_and_may_be_watched(judge, rng):
    sheet, examiner = (
        Mint(rng, SensorBuild(dpi=200)).note("10", wear=0),
        Examiner(Jury(PackSet.of(judge.pack)), Limits(), SerialReader()),
    )
    serial, left = sheet.truth.serial, round((28 + 4 * 2.8) / sheet.pixel_mm)
    sheet.visible[:, left - 3 : left + 25][np.r_[115:172, 395:452]] = 200
    scan = Feeder(Optics(SensorBuild(dpi=200)), rng).scan(sheet)
    _, verdict = examiner.examine(scan, watch_list=WatchList([f"{serial[:4]}{(int(serial[4]) + 1) % 10}{serial[5:]}"]))
    assert (verdict.serial.text, verdict.reason) == (f"{serial[:4]}?{serial[5:]}", Reason.WATCHED)


def test_count_watches_finds_twins_and_exports(tmp_path, rng):
    mint, state = Mint(rng, SensorBuild(dpi=200)), tmp_path / "state"
    good, watched, forged = mint.note("10", wear=0), mint.note("20", wear=0), mint.note("50", kind="toner", wear=0)
    sheets = {"a": good, "b": watched.turned(), "c": good.turned(), "d": mint.note("5", front=False), "e": forged}
    for name, sheet in sheets.items():
        write_capture(tmp_path / name, sheet.planes, sheet.origin)
    (tmp_path / "watch.csv").write_text(f"Serial\n{watched.truth.serial[:7].lower()}*\n")
    lines = json_lines(
        counterd(
            "count", tmp_path, "--pack", "XTS", "--watch-list", tmp_path / "watch.csv", "--json", "--state", state
        ).stdout
    )
    assert [(note["serial"], note["reason"]) for note in lines[:4]] == [
        (good.truth.serial, None),
        (watched.truth.serial, "watched"),
        (good.truth.serial, "duplicate"),
        (None, "turn_over"),
    ]
    assert (lines[4]["serial"], lines[4]["pocket"], lines[5]["totals"]) == (
        forged.truth.serial,
        "reject",
        {"XTS": "10"},
    )

    assert verify(state).problem is None
    with read_log(state) as log:
        twins = log.page(Filter(serial=f" {good.truth.serial[:2].lower()} {good.truth.serial[2:]}"))
        assert [x.record.reason for x in twins] == ["duplicate", None]
        assert all(log.evidence(x, "serial") for x in twins)
        assert len(log.page(Filter(serial=f"*{watched.truth.serial[3:]}"))) == 1
        assert len(log.page(Filter(unreviewed=True))) == 3
    counterd("audit", "export", "--state", state, "--format", "fsn", "-o", tmp_path / "notes.fsn")
    content = (tmp_path / "notes.fsn").read_bytes()
    assert len(content) == 32 + 2 * 100
    assert struct.unpack_from("<I", content, 20) == (2,)
    flags_and_values = [struct.unpack_from("<H16xH", content, 32 + 100 * n + 4) for n in range(2)]
    assert flags_and_values == [(1, 10), (0, 0)]
    assert content[58:76].decode("utf-16-le") == good.truth.serial


def test_teach_finds_the_serials_that_an_owner_typed_in(tmp_path, rng):
    pack, rows = tmp_path / "my.pack", ["file,currency,value,face,serial"]
    pack.write_bytes(load_pack("XTS").content)
    for number in range(2):
        sheet = Mint(rng, SensorBuild(dpi=200)).note("20", wear=0.2)
        name = write_capture(tmp_path / str(number), sheet.planes, sheet.origin).name
        rows.append(f"{name},XTS,20,front,{sheet.truth.serial}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    assert "1 of 8 designs" in counterd("teach", tmp_path, "-o", pack, "--only-serials").stderr
    (layout,) = load_pack(pack).manifest.serials
    assert (layout.format, layout.values) == ("AA9999999", [Decimal(20)])
    places = sorted((place.down, place.left, place.right) for place in layout.places)
    assert np.abs(np.subtract(places, [(25.3, 18.4, 35), (74.7, 18.4, 35)])).max() < 2
