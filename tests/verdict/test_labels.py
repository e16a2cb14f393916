import os
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from counterd import reading
from counterd.errors import InputError
from counterd.settings import read_file
from counterd.tray.coco import read_coco
from counterd.tray.model_file import model_content
from counterd.verdict.labels import parse_table, read_labels, read_table
from counterd.verdict.scorecard import bounds
from counterd.verdict.serials.watch_list import read_watch_list
from counterd_models.examples import split_by_group

pytestmark = pytest.mark.offline

HEADER = "file,currency,value,face\n"


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "a/1.jpg,EUR,20,front\n",
        "\ufeffFile;Currency;Value;Face\r\n;;;\r\na\\1.jpg; eur ;20,00;FRONT\r\n\r\n",
        'My notes,,,\n\nface\tvalue\tfile\tcurrency\tremark\nFront\t20.0\t"a/1.jpg"\tEUR\n',
        HEADER.replace("\n", "\r") + "a/1.jpg,EUR,20,front,,\ra/1.jpg,EUR,20,front",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "Labels.CSV").write_bytes(text.encode())
    (label,) = read_labels(tmp_path)
    assert (label.path, label.side_name, label.value) == (tmp_path / "a/1.jpg", "20 EUR front", Decimal(20))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + 'a.jpg,KRW,"1,000",front', "line 2: value '1,000' is ambiguous"),
        (HEADER + "\na.jpg,KRW,-5,front", "line 3: value '-5'"),
        (HEADER + "a.jpg,KRW,5,top", "face 'top'"),
        (HEADER + "a.jpg,USD,5,front\na.jpg,USD,10,front", "listed twice"),
        ('file,currency,value,face,remark\na.jpg,USD,5,front,"torn\nb.jpg,USD,5,back,', "line 3: a quotation mark"),
        ("file,currency,face\n", "lacks value"),
        ("file,currency,value,face,counterfeit\na.jpg,USD,5,front,maybe", "counterfeit 'maybe'"),
    ],
)
def test_a_wrong_cell_is_named_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        parse_table(text, Path("labels.csv"))


@given(st.text(), st.lists(st.lists(st.sampled_from(["a.jpg", "USD", "5", "front", '"', "", "\0", "0"])), max_size=4))
def test_any_text_gives_labels_or_a_message(text, rows):
    try:
        labels = parse_table(HEADER + "\n".join(map(",".join, rows)) + text, Path("labels.csv"))
    except InputError:
        return
    assert all(label.value > 0 for label in labels)


def test_folders_are_labels_too(tmp_path):
    folder = tmp_path / "usd" / "5" / "Back"
    folder.mkdir(parents=True)
    for name in ("a.vis.png", "a.irr.png", "a.irt.png", "b.JPG", "._b.JPG"):
        (folder / name).touch()
    assert [(x.path.name, x.side_name) for x in read_labels(tmp_path)] == [
        ("a.vis.png", "5 USD back"),
        ("b.JPG", "5 USD back"),
    ]


def test_a_split_never_divides_a_group_or_empties_a_class():
    rows = [f"{n}.jpg,USD,5,front,g{n // 2}" for n in range(40)] + ["x.jpg,USD,10,front,lone"]
    learning, testing = split_by_group(parse_table("file,currency,value,face,group\n" + "\n".join(rows), Path("t")))
    assert len(testing) == 8
    assert not {x.group for x in learning} & {x.group for x in testing}
    assert "10 USD" in {label.money for label in learning}


def test_confidence_bounds_are_clopper_pearson():
    assert bounds(0, 100) == pytest.approx((0, 0.03622), abs=1e-4)
    assert bounds(8, 10) == pytest.approx((0.44390, 0.97479), abs=1e-4)


READERS = {
    "labels": lambda path: read_labels(path.parent),
    "watch list": lambda path: read_watch_list(path, []),
    "coco": read_coco,
    "configuration": read_file,
    "tray model": lambda path: model_content(str(path)),
}


@pytest.mark.parametrize("kind", READERS)
def test_a_file_that_never_ends_is_refused(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "PIPE_SILENCE_S", 0.01)
    (path := tmp_path / "labels.csv").symlink_to("/dev/zero")
    with pytest.raises(InputError, match=r"a device|no such file"):
        READERS[kind](path)
    path.unlink()
    os.mkfifo(path)
    with pytest.raises(InputError, match=r"nothing came through|no such file"):
        READERS[kind](path)


def test_a_pipe_is_read_to_its_end_or_to_the_limit():
    with subprocess.Popen(["echo", "AB1234567"], stdout=subprocess.PIPE) as writer:
        writer.wait()
        assert read_table(Path(f"/dev/fd/{writer.stdout.fileno()}")) == "AB1234567\n"
    with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as writer, pytest.raises(InputError, match="too large"):
        read_table(Path(f"/dev/fd/{writer.stdout.fileno()}"))
