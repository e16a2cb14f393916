"""A small version of benchmarks/real_notes.py."""

import pytest

from benchmarks.real_notes import as_sheet, outcomes, own_notes
from counterd.imaging.pictures import read_picture
from counterd.verdict.labels import read_labels
from counterd.verdict.pack_set import load_packs
from counterd_drivers.simulator.sheets import Truth

pytestmark = pytest.mark.offline


@pytest.fixture(scope="module")
def labels(real_notes):
    return [
        label
        for label in (*read_labels(real_notes), *read_labels(real_notes.with_name("scans")))
        if label.split == "test"
    ]


@pytest.mark.parametrize(("currency", "least"), [("USD", 0.98), ("EUR", 0.95), ("KRW", 0.85), ("MXN", 0.99)])
def test_own_notes_are_counted_and_no_others(labels, rng, currency, least):
    pack, own = load_packs([currency]), [label for label in labels if label.currency == currency]
    found = outcomes(own_notes(own, "as it is", rng), pack)
    assert found["wrong value"] == found["wrong direction"] == 0
    assert found["counted"] >= least * 2 * len(own)
    foreign = [label for label in labels if label.currency != currency][::2]
    assert outcomes((as_sheet(read_picture(x.path), Truth()) for x in foreign), pack) == {
        "fed": len(foreign),
        "counted": 0,
    }


@pytest.mark.parametrize("style", ["dark", "tinted", "portrait", "margin", "office scan"])
def test_poor_pictures_are_counted_too(labels, rng, style):
    found = outcomes(own_notes([x for x in labels if x.currency == "USD"][::8], style, rng), load_packs(["USD"]))
    assert found["wrong value"] == found["wrong direction"] == 0
    assert found["counted"] >= 0.85 * found["fed"]
