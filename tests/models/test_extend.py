"""Adding a design to a pack whose own pictures are not at hand."""

from itertools import islice

import pytest

from benchmarks.real_notes import as_sheet, truth_of
from counterd.imaging.pictures import read_picture
from counterd.verdict.judge import Judge
from counterd.verdict.labels import read_labels
from counterd.verdict.pack import load_pack
from counterd_drivers.simulator.xts.folder import write_training_folder
from counterd_drivers.simulator.xts.mint import COUNTERFEITS
from tests.support.helpers import counterd, json_lines

pytestmark = pytest.mark.offline


def folder_of(labels, folder, value=None, series=None):
    folder.mkdir()
    rows = [f"{x.path},{x.currency},{value or x.value},{x.face},{series or x.series},{x.split}" for x in labels]
    (folder / "labels.csv").write_text("\n".join(["file,currency,value,face,series,split", *rows]))
    return folder


def test_a_shipped_pack_learns_a_note_and_keeps_its_other_verdicts(real_notes, feeder, tmp_path):
    labels = read_labels(real_notes)
    yuan = folder_of([x for x in labels if (x.currency, x.value) == ("CNY", 20)], tmp_path / "yuan")
    (card,) = json_lines(counterd("teach", yuan, "--extend", "usd", "-o", tmp_path / "new.pack", "--json").stdout)
    assert card["rates"]["counted right"]["count"] == card["rates"]["counted right"]["of"] == 4
    assert card["rates"]["wrong direction"]["count"] == 0
    before, after = Judge(load_pack("USD")), Judge(load_pack(tmp_path / "new.pack"))
    for label in [x for x in labels if x.split == "test" and x.currency in ("USD", "EUR")][::6]:
        scan = feeder.scan(as_sheet(read_picture(label.path), truth_of(label)))
        old, new = before.judge(scan), after.judge(scan)
        assert new == old if old.design else new.design is None
    shown = counterd("explain", read_labels(yuan)[0].path, "--pack", tmp_path / "new.pack", "-o", tmp_path / "why.png")
    assert "Counted: 20 CNY" in shown.stdout


def test_what_would_change_a_verdict_is_refused(real_notes, tmp_path):
    fives = [x for x in read_labels(real_notes) if x.side_name == "5 USD colour front"][:4]
    refusals = {
        "already counts 4 of the 4 notes labelled 50 USD new front as 5 USD": folder_of(
            fives, tmp_path / "a", 50, "new"
        ),
        "nothing to add: the pack USD already has 5 USD colour front": folder_of(fives, tmp_path / "b"),
    }
    for message, folder in refusals.items():
        (folder / "labels.csv").write_text((folder / "labels.csv").read_text().replace(",test", ",train"))
        assert message in counterd("teach", folder, "--extend", "USD", "-o", tmp_path / "new.pack", status=2).stderr
    assert (
        "needs captures"
        in counterd("teach", tmp_path / "b", "--extend", "XTS", "-o", tmp_path / "new.pack", status=2).stderr
    )
    assert not (tmp_path / "new.pack").exists()


def test_a_note_added_to_an_authenticating_pack_is_authenticated(tmp_path, mint, feeder, rng):
    for name, value in (("old", "10"), ("new", "100")):
        write_training_folder(tmp_path / name, rng, genuine=30, values=[value])
    counterd("teach", tmp_path / "old", "-o", tmp_path / "my.pack", "--steps", 30)
    counterd("teach", tmp_path / "new", "--extend", tmp_path / "my.pack", "-o", tmp_path / "my.pack")
    judge = Judge(load_pack(tmp_path / "my.pack"))
    own = list(islice((sheet for sheet in mint.stack() if sheet.truth.value in ("10", "100")), 20))
    verdicts = [(sheet.truth, judge.judge(feeder.scan(sheet))) for sheet in own]
    genuine = [(truth, verdict) for truth, verdict in verdicts if verdict.authenticity == "genuine"]
    assert len(genuine) >= 19
    assert all((x.design.money, x.direction) == (f"{truth.value} XTS", truth.direction) for truth, x in genuine)
    for kind in COUNTERFEITS:
        assert judge.judge(feeder.scan(mint.note("100", kind=kind))).authenticity == "suspect", kind
