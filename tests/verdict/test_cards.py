"""Header cards, from the PDF to the verdict."""

import cv2
import numpy as np
import pytest
import zxingcpp
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.header_cards import MACHINES, Trial, cut_from_pdf
from counterd.errors import InputError
from counterd.host.card_artwork import PER_MM, card_face
from counterd.host.card_sheets import Paper, cards_pdf
from counterd.verdict.cards import barcode, layout
from counterd.verdict.reasons import Reason
from counterd_drivers.simulator.cards import CardPrinter, PrintJob

pytestmark = pytest.mark.offline


def read(face):
    decoded = barcode.decode(cv2.resize(face, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA))
    return decoded and decoded.reference


@pytest.mark.parametrize("machine", MACHINES)
def test_sound_cards_are_read_and_spoilt_ones_are_never_missed_or_misread(machine):
    trial = Trial(machine, seed=0)
    for case, strip in trial.sound_cards().items():
        assert trial.outcome(strip()) == "read", case
    for case, strip in trial.spoilt_cards().items():
        if case in ("lines lost", "back turned on the wrong edge", "inkjet, one side, face down"):
            assert trial.outcome(strip()) in ("read", "unreadable"), case
        elif case != "inkjet, under a note" or machine == "sorter":
            assert trial.outcome(strip()) == "unreadable", case
    assert trial.taken_for_cards(trial.simulated_notes(10)) == {"fed": 10, "taken_for_cards": 0}


def test_a_card_printed_on_one_side_is_read_face_down_by_its_shadow():
    trial = Trial("basic", seed=0)
    assert trial.outcome(trial.feeder.pick(trial.card(both_sides=False, front=False))) == "read"


def test_faces_that_differ_make_a_card_unreadable():
    trial = Trial("sorter", seed=0)
    card = CardPrinter(trial.rng, trial.build).sheet(card_face("A"), card_face("B"), "A", wear=0, front=True)
    verdict = trial.verdict(trial.feeder.pick(card))
    assert (verdict.reason, verdict.card) == (Reason.UNREADABLE_CARD, None)
    assert verdict.detail == "one side says A, and the other B"


@pytest.mark.parametrize("content", ["https://example.org", "CD1:00000000:A-17", "A-17"])
def test_a_foreign_barcode_is_no_card(content):
    trial = Trial("basic", seed=0)
    code = zxingcpp.write_barcode_to_image(zxingcpp.create_barcode(content, zxingcpp.BarcodeFormat.QRCode))
    label, forged = np.full_like(card_face("A"), 255), card_face("A")
    for face in (label, forged):
        area = face[layout.BARCODE.pixels(PER_MM)]
        area[:] = cv2.resize(np.array(code), area.shape, interpolation=cv2.INTER_NEAREST)
    sheets = [CardPrinter(trial.rng).sheet(face, face, content, wear=0) for face in (label, forged)]
    assert [trial.outcome(trial.feeder.pick(sheet)) for sheet in sheets] == ["missed", "unreadable"]


def test_a_forgery_with_a_blank_back_is_no_card():
    trial = Trial("basic", seed=0)
    blank = trial.mint.note("1", front=False, kind="wrong_back", wear=0)
    assert trial.outcome(trial.feeder.pick(blank)) == "missed"


@pytest.mark.parametrize("paper", Paper)
def test_a_back_has_its_own_reference_or_none(paper):
    references = ["A-1", "Müller & Söhne: 2", "店 3"]
    pdf = cards_pdf(references, paper)
    assert list(map(read, cut_from_pdf(pdf, paper, 0))) == references
    assert list(map(read, cut_from_pdf(pdf, paper, 1))) == references
    assert list(map(read, cut_from_pdf(pdf, paper, 1, upside_down=True))) == [None] * 3


@pytest.mark.parametrize("shift_mm", [(30, 0), (0, 12), (0, -12)])
def test_a_barcode_that_a_printer_put_behind_another_card_is_not_believed(shift_mm):
    trial = Trial("basic", seed=0)
    stray = np.roll(card_face("B"), np.multiply(shift_mm, PER_MM), (1, 0))
    card = CardPrinter(trial.rng, job=PrintJob(ink="dye")).sheet(card_face("A"), stray, "A", wear=0, front=False)
    assert trial.outcome(trial.feeder.pick(card)) == "unreadable"


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1, max_size=27))
def test_any_short_reference_is_read_as_it_was_printed(reference):
    assert read(card_face(reference)) == reference


@pytest.mark.parametrize(
    ("reference", "problem"),
    [("店" * 64, "too long for a card's barcode"), ("x" * 65, "cannot be used"), (" ", "needs a")],
)
def test_a_reference_that_no_card_can_bear_is_refused(reference, problem):
    with pytest.raises(InputError, match=problem):
        cards_pdf(["A-1", reference])
