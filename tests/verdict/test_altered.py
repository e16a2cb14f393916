"""A small version of benchmarks/altered.py, and what becomes of an altered note."""

import numpy as np
import pytest
from PIL import Image

from benchmarks import altered
from counterd.audit.reader import Filter, read_log
from counterd.audit.rejudging import rejudge
from counterd.config import read_config
from counterd.imaging.pictures import read_picture
from counterd.verdict.labels import read_labels
from counterd.verdict.pack import shipped_names
from counterd.verdict.reasons import Reason
from tests.support.helpers import counterd, json_lines

pytestmark = pytest.mark.offline

NOTES = 10


@pytest.fixture(scope="module")
def labels(real_notes):
    return [
        x for folder in (real_notes, real_notes.with_name("scans")) for x in read_labels(folder) if x.split == "test"
    ]


def one_of(alterations):
    names = iter(list(alterations) * NOTES)
    return lambda picture, higher, rng: alterations[next(names)](picture, higher, rng)


@pytest.mark.parametrize("pack", shipped_names())
def test_no_shipped_pack_counts_an_altered_note(pack, labels, rng):
    count = NOTES * len(altered.MUST_BE_REFUSED) // (2 if pack in altered.MACHINES else 1)
    found = altered.trial(pack, labels, one_of(altered.MUST_BE_REFUSED), count, rng)
    assert (found["fed"], found["counted"]) == (count, 0)
    assert found["composed"] >= 0.4 * count
    assert 0.1 * count <= found["inked"] <= 0.2 * count


@pytest.mark.parametrize("pack", ["USD", "MXN"])
def test_a_mirror_image_or_a_stamp_is_no_reason_to_keep_a_note(pack, labels, rng):
    mirrored, stamped = (altered.trial(pack, labels, alter, 25, rng) for alter in altered.NEVER_COMPOSED.values())
    assert mirrored == {"fed": 25, "counted": 0}
    assert not {"composed", "inked"} & stamped.keys()
    assert stamped["counted"] >= 20


def test_a_dyed_note_is_named_shown_and_judged_the_same_from_its_evidence(labels, tmp_path):
    picture = read_picture(next(x.path for x in labels if x.money == "20 MXN" and not x.turned)).copy()
    third = picture.shape[1] // 3
    picture[:, :third] = picture[:, :third] * np.array([0.4, 0.1, 0.5])
    Image.fromarray(picture[::-1, ::-1]).save(tmp_path / "dyed.png")
    done = counterd("count", tmp_path / "dyed.png", "--pack", "MXN", "--state", tmp_path / "state", "--json")
    note, total = json_lines(done.stdout)
    assert (note["reason"], total["counted"]) == ("inked", 0)
    assert note["detail"].startswith("a 20 MXN, dyed at the ")
    assert note["detail"].endswith("left")
    with read_log(tmp_path / "state") as log:
        (record,) = log.page(Filter(unreviewed=True))
        again = rejudge(log, record)
    assert again.agrees
    over_the_limit = again.explanation.departure["vis"] > 1
    assert over_the_limit[:, 85:].mean() > 0.8
    assert not over_the_limit[:, :70].any()


def test_a_dyed_note_goes_to_the_suspects():
    assert read_config(None, "sorter").transport.pocket_for(Reason.INKED) == "suspects"


def test_print_under_a_dark_dye_is_not_excused_as_holes(judge, mint, feeder):
    for value in ("5", "20", "50", "100"):
        for share in (0.25, 0.5, 0.75):
            sheet = mint.note(value, wear=0.3)
            columns = round(share * sheet.visible.shape[1])
            sheet.planes["vis"][:, :columns] = sheet.planes["vis"][:, :columns] * 0.33
            assert judge.judge(feeder.scan(sheet)).reason is not None, (value, share)
