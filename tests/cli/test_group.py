"""From a mixed pile to a training folder."""

import hashlib
import os
import pty
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks.grouping import capture_xts, figures, hide, members, name_by_truth
from counterd.config import read_config
from counterd.errors import InputError
from counterd.imaging.note_files import read_note
from counterd.rig.processes import COUNTERD
from counterd.verdict.grouping.index import Pile
from counterd.verdict.labels import read_labels
from tests.support.helpers import counterd, json_lines

pytestmark = pytest.mark.offline


def group(pile, folder, *options, status=0):
    return json_lines(counterd("group", pile, "-o", folder, "--json", *options, status=status).stdout)


def content(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def scanned(mint, value, *, front=True):
    return Image.fromarray(np.pad(mint.note(value, front=front, wear=0.1).visible, 40))


def save(mint, folder, name, value, *, turned=False):
    folder.mkdir(exist_ok=True)
    scanned(mint, value).rotate(180 * turned).save(folder / name)


def test_real_pesos_fall_into_pure_groups_and_strays_are_set_aside(tmp_path, real_scans, real_notes, rng):
    pesos = [label for label in read_labels(real_scans) if label.split == "train" and label.value >= 200]
    truth = hide(pesos, pile := tmp_path / "pile")
    shutil.copy(pile / "0000.jpg", pile / "twin.jpg")
    Image.open(next((real_notes / "EUR" / "50").iterdir())).resize((1100, 560)).save(pile / "foreign.jpg")
    for number in range(3):
        Image.fromarray(rng.normal(235, 4, (520, 1100)).clip(0, 255).astype(np.uint8)).save(pile / f"blank{number}.png")
    (pile / "broken.jpg").write_text("no picture")
    before = {path: content(path) for path in pile.iterdir()}

    done = counterd("group", pile, "-o", folder := tmp_path / "notes", "--dpi", 200, "--json", status=2)
    lines = {Path(line["source"]).name: line for line in json_lines(done.stdout)}
    assert "broken.jpg: not a picture" in done.stderr
    assert [lines.pop(name)["group"] for name in ("foreign.jpg", "blank0.png", "blank1.png", "blank2.png")] == [
        None
    ] * 4
    assert lines.pop("twin.jpg") | {"source": ""} == lines["0000.jpg"] | {"source": ""}
    found = figures(list(lines.values()), truth)
    assert (found["notes"], found["mixing anything"]) == (len(pesos), 0)
    assert found["placed"] >= 0.97 * len(pesos)
    assert found["groups"] <= found["labels"] + 2
    assert before == {path: content(path) for path in pile.iterdir()}

    assert "no name yet" in counterd("teach", folder, "-o", tmp_path / "my.pack", status=2).stderr
    name_by_truth(folder, list(lines.values()), truth)
    expected = {content(label.path): (label.side_name, label.direction, 200) for label in pesos}
    labels = {content(label.path): (label.side_name, label.direction, label.dpi) for label in read_labels(folder)}
    assert len(labels) == found["placed"]
    assert labels.items() <= expected.items()

    table = folder / "groups.csv"
    table.write_text(table.read_text("utf-8-sig").replace("long", "").replace("short", ""))
    with pytest.raises(InputError, match="give each design a series"):
        read_labels(folder)


def test_two_faced_captures_link_the_faces_so_that_one_name_serves_both(tmp_path):
    truth = capture_xts(tmp_path, 14, read_config(None, "sorter").simulation)
    with pytest.raises(InputError, match="not sorted yet"):
        read_labels(tmp_path)
    lines = group(tmp_path, tmp_path)
    assert figures(lines, truth)["mixing anything"] == 0
    pile, groups = Pile.read(tmp_path), members(lines, truth)
    assert not pile.unsorted()
    assert {len(design) for design in pile.designs} == {2}
    assert len(pile.designs) == sum(count > 1 for count in Counter(x.value for x in truth.values()).values())
    rows = ["group,currency,value,face,upside_down"]
    for design in pile.designs:
        named, *rest = [number for number in design if number in groups]
        label = groups[named][0]
        rows += [f"{named},XTS,{label.value},{label.face},{label.turned}"]
        rows += [f"{number},,,,{groups[number][0].turned}" for number in rest]
    (tmp_path / "groups.csv").write_text("\n".join(rows))
    labels = read_labels(tmp_path)
    assert len(labels) == sum(map(len, groups.values()))
    for label in labels:
        own = truth[f"{label.path.name.rpartition('-')[0]}.vis.png"]
        assert (label.money, label.direction) == (own.money, own.direction)
        assert len(read_note(label.path).planes) > 10


@pytest.mark.parametrize("kind", ["tif", "pdf"])
def test_scanned_pages_come_in_pairs_and_a_note_whose_faces_disagree_is_a_stray(tmp_path, mint, kind):
    faces = [("5", "5"), ("5", "5"), ("20", "20"), ("5", "20"), ("20", "20"), ("5", "5")]
    pages = [
        scanned(mint, value, front=front) for pair in faces for value, front in zip(pair, (True, False), strict=True)
    ]
    pages[0], pages[1] = pages[1], pages[0].rotate(180)
    pages[0].save(scans := tmp_path / f"scans.{kind}", save_all=True, append_images=pages[1:])
    lines = group(scans, tmp_path / "notes", "--duplex", "--dpi", 100)
    assert [line["source"] for line in lines] == [f"{scans}#{page}" for page in range(1, 12, 2)]
    back, front = lines[0]["group"], lines[0]["other_face"]["group"]
    assert [line["group"] for line in lines] == [back, front, 3, None, 3, front]
    assert lines[0]["other_face"]["turned"]
    table = tmp_path / "notes" / "groups.csv"
    table.write_text(f"group,currency,value,face,leave_out\n{back},XTS,5,back\n4,,,,yes")
    labels = read_labels(tmp_path / "notes")
    assert Counter(label.direction for label in labels) == {"A": 2, "B": 1, "C": 3}
    assert (len({label.group for label in labels}), {label.dpi for label in labels}) == (3, {100})
    assert all(abs(read_note(label.path).visible.shape[1] - 551) <= 4 for label in labels)
    table.write_text(f"{table.read_text()}\n{front},XTS,50,front")
    with pytest.raises(InputError, match="two faces of the same notes"):
        read_labels(tmp_path / "notes")


def test_more_notes_join_the_groups_and_no_name_or_removal_is_lost(tmp_path, mint):
    pile, folder = tmp_path / "pile", tmp_path / "pile" / "sorted"
    for name, value in {"a.png": "5", "b.png": "5", "c.png": "5", "d.png": "10"}.items():
        save(mint, pile, name, value)
    assert [line["group"] for line in group(pile, folder)] == [1, 1, 1, None]
    (folder / "groups.csv").write_text("My till\nGroup;Value;Currency;Face;Remark\n1;5,00;xts;Front;=worn\n")
    next((folder / "group-01").glob("c-*")).unlink()
    save(mint, pile, "e.png", "5", turned=True)
    save(mint, pile, "f.png", "10")
    lines = group(pile, folder)
    assert [(line["group"], line["turned"]) for line in lines] == [
        *((1, False), (1, False), (None, False), (2, False), (1, True), (2, False))
    ]
    kept = ["My till", "Group;Value;Currency;Face;Remark", "1;5,00;xts;Front;=worn", "2;;;;"]
    assert (folder / "groups.csv").read_text("utf-8-sig").splitlines() == kept
    with pytest.raises(InputError, match="group 2 has no name"):
        read_labels(folder)
    shutil.move(next((folder / "group-02").iterdir()), folder / "group-01")
    shutil.rmtree(folder / "group-02")
    with pytest.raises(InputError, match="was not sorted into group 1"):
        read_labels(folder)


def test_a_folder_of_the_owners_is_never_written_to(tmp_path, mint):
    save(mint, tmp_path, "a.png", "5")
    assert "holds other files" in counterd("group", tmp_path, "-o", tmp_path, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]


def test_at_a_terminal_each_group_is_asked_for_once(tmp_path, mint):
    for name, value in {"a.png": "5", "b.png": "5", "c.png": "10"}.items():
        save(mint, tmp_path / "pile", name, value)
    ours, theirs = pty.openpty()
    command = [*COUNTERD, "group", tmp_path / "pile", "-o", tmp_path / "notes", "--fewest", "1"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=os.environ | {"TERM": "vt100"}) as asking:
        os.write(ours, b"1,000\nxts\nf\n\n" + b"0,50\nxts\nf\n\ny\n" + b"x\n")
        assert asking.wait(120) == 0
    os.close(ours)
    os.close(theirs)
    assert [(label.money, label.direction) for label in read_labels(tmp_path / "notes")] == [("0.50 XTS", "B")] * 2


def test_capture_takes_a_pile_and_labelled_counterfeits_into_one_folder(tmp_path):
    assert "together" in counterd("capture", tmp_path, "--value", 5, status=2).stderr
    assert "counterd group" in counterd("capture", tmp_path, "--notes", 3, "--seed", 1).stdout
    counterd("capture", tmp_path, "--currency", "XTS", "--value", 5, "--face", "back", "--counterfeit", "--notes", 1)
    lines = group(tmp_path, tmp_path, "--fewest", 1)
    rows = [f"{line['group']},XTS,1,front" for line in lines]
    (tmp_path / "groups.csv").write_text("\n".join(["group,currency,value,face", *rows]))
    assert [label.counterfeit for label in read_labels(tmp_path)] == [True, False, False, False]
