import cv2
import numpy as np
import pytest

from counterd.imaging.channels import joint_input
from counterd.verdict.infrared import KIND_OF, KINDS, LAYOUT, STATISTICS, InfraredCheck, Reference, missing_paper

pytestmark = pytest.mark.offline

EDGE = {"borderType": cv2.BORDER_REPLICATE}
WINDOW, HOLE = np.s_[20:40, 90:105], np.s_[10:18, 30:40]


def paper(seed):
    return np.random.RandomState(seed).randint(120, 180, (3, 60, 120)).astype(np.uint8)  # its stream never changes


def cut(planes, *places):
    planes = planes.copy()
    for rows, columns in places:
        planes[:, rows, columns] = np.array([10, 10, 240])[:, None, None]
    return planes


def detail(plane):
    return plane - cv2.blur(plane, (15, 15), **EDGE)


def closed(rows):
    return cv2.morphologyEx(rows, cv2.MORPH_CLOSE, np.ones((1, 5)))


def patches(plane):
    return closed(plane.reshape(12, 5, 120).mean(axis=1)).reshape(12, 24, 5).mean(axis=2)


def test_infrared_statistics_are_what_the_layout_says(mint, feeder):
    scans = (feeder.scan(mint.note("20", kind=kind, wear=0.8)) for kind in ("genuine", "wrong_ink"))
    mean, note = (joint_input(scan.planes) for scan in scans)
    expected_logs, logs = np.log(mean + 12.0), np.log(note + 12.0)
    change = np.array([patches(seen) - patches(usual) for seen, usual in zip(logs, expected_logs, strict=True)])
    levels = np.sort(change.reshape(3, -1))[:, 144]
    change -= levels[:, None, None]
    stains = 0.5 * cv2.resize(change[0].clip(max=0), (120, 60))
    seen = {light: detail(logs[light] - stains) for light in (1, 2)}
    patterns = {light: np.pad(detail(expected_logs[light]), 1, mode="edge") for light in (1, 2)}
    ink = detail(expected_logs[0])

    def statistic(kind, light, left, top, right, bottom):
        area = seen[light][top:bottom, left:right]
        nudged = [patterns[light][top + y : bottom + y, left + x : right + x] for y in range(3) for x in range(3)]
        if kind == "missing":
            return -max((area * pattern).sum() / np.sqrt((pattern**2).sum() + 1e-4) for pattern in nudged)
        if kind == "print":
            pattern, printed = nudged[4], ink[top:bottom, left:right]
            vanishing = printed - pattern * (pattern * printed).sum() / ((pattern**2).sum() + 1e-4)
            return (area * vanishing).sum() / np.sqrt((vanishing * printed).sum() + 0.05)
        if kind == "line":
            profile = seen[light][top:bottom].mean(axis=0)[None]
            return cv2.blur(profile - closed(profile), (3, 1), **EDGE)[0, left:right].min()
        if kind == "patch":
            over = (np.abs(change[light]) - 1.2 * np.abs(change[0])).clip(min=0)
            return over[top // 5 : bottom // 5, left // 5 : right // 5].sum()
        return abs(levels[light])

    expected = np.array([statistic(kind, 1 + (channel == "irt"), *box) for kind, channel, box in LAYOUT])
    measured = Reference(mean).measure(note, None)
    for number, kind in enumerate(KINDS):
        assert measured[number == KIND_OF] == pytest.approx(expected[number == KIND_OF], abs=2e-3), kind


@pytest.mark.parametrize(
    ("holes", "expected"),
    [
        ([], [-0.5659, -1.0581, -0.0151, -0.1338, -0.0132, -0.0252, 0.0091, 0.1773, 0.1838]),
        ([HOLE], [-0.0719, -0.3717, -0.0343, -0.1009, -0.0132, -0.0125, 0.0079, 0.1779, 0.1837]),
    ],
    ids=["whole", "holed"],
)
def test_statistics_are_what_the_limits_in_stored_packs_assume(holes, expected):
    note = paper(1) // 2 + paper(2) // 3
    note[2, :20, 20:45] -= 40
    note[0, 40:, :30] -= 30
    note = cut(note, *holes)
    measured = Reference(paper(1)).measure(note, missing_paper(note))
    assert measured[[15, 142, 269, 396, 544, 1263, 2233, 2454, 2455]] == pytest.approx(expected, abs=5e-4)


def test_a_note_without_infrared_is_refused():
    with pytest.raises(ValueError, match="size"):
        Reference(paper(1)).measure(paper(1)[:1], None)


def test_on_ordinary_notes_all_missing_paper_is_a_hole():
    reference, holed = Reference(paper(1)), cut(paper(2), HOLE)
    assert reference.window is None
    assert reference.holes(paper(2)) is None
    assert np.array_equal(reference.holes(holed), missing_paper(holed))


def test_a_clear_window_is_no_hole_even_two_pixels_out_of_place():
    reference = Reference(cut(paper(1), WINDOW))
    assert reference.window[17:43, 87:108].all()
    assert reference.window.sum() == 26 * 21
    assert reference.holes(cut(paper(2), np.s_[22:42, 88:103])) is None
    assert reference.holes(cut(paper(2), np.s_[23:43, 90:105])) is not None
    assert np.array_equal(reference.holes(cut(paper(2), WINDOW, HOLE)), missing_paper(cut(paper(2), HOLE)))


def test_a_large_window_is_not_damage_and_paper_in_its_place_is_a_finding():
    genuine = cut(paper(1), np.s_[10:50, 85:110])
    usual = Reference(genuine).measure(genuine, None)
    check = InfraredCheck(Reference(genuine), np.array([usual, np.full(STATISTICS, 0.1)]), dict.fromkeys(KINDS, 4.5))
    assert check.reference.window is not None
    departure = check.departure(genuine)
    assert (departure.score, departure.paper_missing) == (pytest.approx(0, abs=1e-3), False)
    departure = check.departure(paper(1))
    assert departure.score > 1
    assert not departure.paper_missing
