from collections import Counter
from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from counterd.errors import InputError
from counterd.imaging.note_files import read_note
from counterd.verdict.grouping.index import Index, Pile, StoredFace, StoredNote
from counterd.verdict.grouping.names import NameTable
from counterd.verdict.grouping.naming import read_names
from counterd.verdict.grouping.prints import Describer
from counterd.verdict.grouping.sorting import sort_notes
from counterd.verdict.labels import read_labels
from counterd_drivers.simulator.xts.mint import VALUES

pytestmark = pytest.mark.offline

HEADER = "group,currency,value,face,series,upside_down,leave_out\n"


@pytest.fixture(scope="module")
def describer():
    return Describer()


@pytest.fixture(scope="module")
def pile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pile")
    (folder / "group-01").mkdir()
    (folder / "group-01" / "a.jpg").touch()
    return Pile(folder, Index(notes={"a": StoredNote(faces=[StoredFace(file="a.jpg", group=1)])}))


def groups_of(pictures, describer):
    placed = sort_notes([[describer.describe(picture)] for picture in pictures], describer)
    return [placed[index][0].group if index in placed else None for index in range(len(pictures))]


def joined_pairs(labelled, describer):
    """Two notes alone have no others to show what is usual, which is the hardest case."""
    seen = [(value, describer.describe(picture)) for value, picture in labelled]
    pairs = combinations(seen, 2)
    return Counter(one == other for (one, x), (other, y) in pairs if sort_notes([[x], [y]], describer))


def test_no_two_simulated_values_join_even_as_a_lone_pair(mint, describer):
    joined = joined_pairs([(value, mint.note(value).visible) for value in VALUES * 4], describer)
    assert joined[False] == 0
    assert joined[True] > 30


def test_no_two_yuan_with_the_same_portrait_join_even_as_a_lone_pair(real_notes, describer):
    fronts = [
        x for x in read_labels(real_notes / "CNY") if (x.face, x.split) == ("front", "train") and 1 < x.value < 100
    ]
    joined = joined_pairs([(label.value, read_note(label.path).visible) for label in fronts], describer)
    assert joined[False] == 0
    assert joined[True] > 10


def test_designs_that_differ_in_their_numerals_alone_stay_apart(mint, describer):
    plain = [mint.note("1", wear=0.2).visible for _ in range(5)]
    raised = [mint.note("1", wear=0.2).visible for _ in range(5)]
    for picture in raised:
        donor = cv2.resize(mint.note("100", wear=0.2).visible, picture.shape[::-1])
        for corner in (np.s_[:70, :110], np.s_[:70, -110:], np.s_[-70:, :110], np.s_[-70:, -110:]):
            picture[corner] = donor[corner]
    groups = groups_of(plain + raised, describer)
    assert sorted([set(groups[:5]), set(groups[5:])], key=min) == [{1}, {2}]


def test_the_same_print_at_another_size_is_another_design(mint, describer):
    notes = [[describer.describe(mint.note("5", wear=0.1).visible, dpi)] for dpi in (100, 100, 100, 110, 110)]
    assert {index: x[0].group for index, x in sort_notes(notes, describer).items()} == {0: 1, 1: 1, 2: 1, 3: 2, 4: 2}


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "1,EUR,20,front,,yes,\n",
        "My pile;;\r\n\r\nGroup;Currency;Value;Face;Upside down\r\n;;;\r\n01; eur ;20,00;FRONT;X\r\n",
        "value\tface\tcurrency\tgroup\tupside-down\tremark\n20.0\tFront\tEUR\t1.0\tTRUE\tworn\n7\tback\tUSD\t9",
    ],
)
def test_the_names_read_the_same_however_they_were_saved(pile, text):
    (name,) = read_names(pile, NameTable(pile.folder, text)).values()
    assert (name.label.side_name, name.upside_down, name.left_out) == ("20 EUR front", True, False)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,EUR,20", "line 2: group 1 has no face"),
        ("1,KRW,1.000,front", "line 2: value '1.000' is ambiguous"),
        ("1,EUR,20,front,,maybe", "upside_down 'maybe' is neither yes nor no"),
        ("1,EUR,20,front\n1,EUR,50,front", "line 3: group 1 is listed twice"),
        ("first,EUR,20,front", "not a group's number"),
    ],
)
def test_a_wrong_name_is_refused_with_its_line(pile, rows, message):
    with pytest.raises(InputError, match=message):
        read_names(pile, NameTable(pile.folder, HEADER + rows))


@given(st.text(), st.lists(st.lists(st.sampled_from(["1", "USD", "5", "front", '"', "", "\0", "yes"])), max_size=4))
def test_any_text_gives_names_that_survive_saving_or_a_message(pile, text, rows):
    try:
        table = NameTable(pile.folder, HEADER + "\n".join(map(",".join, rows)) + text)
        names = read_names(pile, table)
    except InputError:
        return
    table.table.save()
    assert read_names(pile) == names


@pytest.mark.parametrize("text", ["", '{"version": 2}', '{"notes": {"a": {"faces": [{"file": "../a.jpg"}]}}}'])
def test_a_damaged_or_later_index_is_refused(tmp_path, text):
    (tmp_path / "pile.json").write_text(text)
    with pytest.raises(InputError, match="damaged, or from a later counterd"):
        read_labels(tmp_path)
