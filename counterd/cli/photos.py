"""Photos of one note on a table, made ready for the simulated machine."""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.note_files import NoteFile
from counterd.imaging.quadrangles import rectangle
from counterd.tray.boxes import areas
from counterd.tray.reading import TrayReader, open_reader
from counterd.verdict.locating import Located, Locator, is_cut_off
from counterd.verdict.pack_set import PackSet

NOT_FOUND = "no known note was found in the picture; lay one flat on a plain table, with all its corners in view"
CUT_OFF = "the note runs off the edge of the picture; take it from further away"
SEVERAL = "the picture seems to hold more than one note; take one of each, or use counterd tray"
# The likeness from which no search is made: of a picture that is all note, and of one that had a plain margin cut off.
PLAINLY_A_NOTE, PLAINLY_CUT_OUT = 0.76, 0.85
BETTER_BY = 0.02
FILLS_THE_PHOTO = 0.8
PERHAPS_A_BILL, SURELY_A_BILL = 0.1, 0.5  # the tray's belief
MOST_BOXES = 2
LAID, RIM = (170, 190, 470, 330), 7  # pixels
LOOSE_BOX, LEAST_SHOWING = 0.3, 0.06  # of a note


def _area(photo: Array) -> int:
    return photo.shape[0] * photo.shape[1]


def _is_a_crop(photo: Array) -> bool:
    """Small, and longer than a camera's frame: probably all note, and not worth the tray's time."""
    shorter, longer = sorted(photo.shape[:2])
    return longer > 1.8 * shorter and longer < 1000


class Photos:
    def __init__(self, packs: PackSet) -> None:
        self._packs = packs

    @cached_property
    def _locator(self) -> Locator:
        return Locator(self._packs.members)

    @cached_property
    def _tray(self) -> TrayReader:
        return open_reader("mobilenet", "second-look")

    def straighten(self, note: NoteFile) -> tuple[NoteFile, str | None]:
        """Where that fails, the note is left as it was, and the text says why. A file to scale is no photo."""
        if note.whole is None or note.origin.dpi:
            return note, None
        photo, as_it_is = note.whole, self._locator.likeness(note.visible)
        if as_it_is >= (PLAINLY_A_NOTE if note.visible.size == photo.size else PLAINLY_CUT_OUT):
            return note, None
        found = self._locator.find(photo)
        if (found is None or found.likeness < PLAINLY_A_NOTE) and not _is_a_crop(photo):
            # Among other things, or on a patterned cloth, colours and edges are no guide.
            bills = [
                box for box in self._bills(photo, PERHAPS_A_BILL) if areas(box[None]) < FILLS_THE_PHOTO * _area(photo)
            ]
            finds = [found, *(self._locator.find(photo, box) for box in bills[:MOST_BOXES])]
            found = max(filter(None, finds), key=lambda each: each.likeness, default=None)
        if found is None:
            return note, NOT_FOUND
        if is_cut_off(photo, found):
            return note, CUT_OFF
        if found.likeness < as_it_is + BETTER_BY:
            return note, None
        if self._holds_another(photo, found):
            return note, SEVERAL
        return replace(note, visible=self._locator.cut_out(photo, found)), None

    def _bills(self, photo: Array, least_presence: float) -> Array:
        """Their boxes, the likeliest first."""
        bills = sorted((x for x in self._tray.candidates(photo) if x.piece.kind == "bill"), key=lambda x: -x.presence)
        return np.array([bill.box for bill in bills if bill.presence > least_presence]).reshape(-1, 4)

    def _holds_another(self, photo: Array, note: Located) -> bool:
        """Counting one note of two would give a wrong total. The tray also sees foreign and half hidden ones."""
        if cv2.contourArea(note.corners) > FILLS_THE_PHOTO * _area(photo):
            return False
        table = np.median(np.concatenate([photo[0], photo[-1], photo[:, 0], photo[:, -1]]), axis=0).tolist()
        if self._locator.find(cv2.fillConvexPoly(photo.copy(), note.corners.round().astype(np.int32), table)):
            return True
        # The tray's boxes are upright, so the note is laid straight, with room for another on every side.
        left, top, right, bottom = LAID
        laid = rectangle(right - left, bottom - top) + np.array((left, top), np.float32)
        warp = cv2.getPerspectiveTransform(note.corners.astype(np.float32), laid)
        scene = cv2.warpPerspective(photo, warp, (left + right, top + bottom), borderValue=table)
        if _beyond(self._bills(scene, SURELY_A_BILL)) > LOOSE_BOX:
            return True
        scene[top - RIM : bottom + RIM, left - RIM : right + RIM] = table
        return _beyond(self._bills(scene, PERHAPS_A_BILL)) > LEAST_SHOWING


def _beyond(boxes: Array) -> float:
    """The most that one of them reaches past the note that was laid straight, against that note's area."""
    shared = (np.minimum(boxes[:, 2:], LAID[2:]) - np.maximum(boxes[:, :2], LAID[:2])).clip(0).prod(axis=1)
    return float((areas(boxes) - shared).max(initial=0) / areas(np.array([LAID]))[0])
