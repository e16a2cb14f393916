"""Photos of one note on a table, made ready for the simulated machine."""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.note_files import NoteFile
from counterd.tray.boxes import areas
from counterd.tray.reading import TrayReader, open_reader
from counterd.verdict.locating import Located, Locator, is_cut_off, without
from counterd.verdict.pack_set import PackSet

NOT_FOUND = "no known note was found in the picture; lay one flat on a plain table, with all its corners in view"
CUT_OFF = "the note runs off the edge of the picture; take it from further away"
SEVERAL = "the picture seems to hold more than one note; take one of each, or use counterd tray"
# The likeness from which no search is made: of a picture that is all note, and of one that had a plain margin cut off.
PLAINLY_A_NOTE, PLAINLY_CUT_OUT = 0.76, 0.85
BETTER_BY = 0.02
FILLS_THE_PHOTO = 0.8
ANOTHER_BILL = 0.5  # the tray's belief in it
LEAST_BEYOND = 0.15  # of the first note's box, that the other's must reach beyond it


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
        if found is None:
            return note, NOT_FOUND
        if is_cut_off(photo, found):
            return note, CUT_OFF
        if found.likeness < as_it_is + BETTER_BY:
            return note, None
        if self._holds_another(photo, found):
            return note, SEVERAL
        return replace(note, visible=self._locator.cut_out(photo, found)), None

    def _holds_another(self, photo: Array, note: Located) -> bool:
        """Counting one note of two would give a wrong total. The tray also sees foreign and half hidden ones."""
        if cv2.contourArea(note.corners) > FILLS_THE_PHOTO * photo.shape[0] * photo.shape[1]:
            return False
        rest = without(photo, note)
        if self._locator.find(rest):
            return True
        own = np.concatenate([note.corners.min(axis=0), note.corners.max(axis=0)])
        seen = [each for picture in (photo, rest) for each in self._tray.candidates(picture)]
        boxes = np.array([x.box for x in seen if x.piece.kind == "bill" and x.presence > ANOTHER_BILL]).reshape(-1, 4)
        shared = (np.minimum(boxes[:, 2:], own[2:]) - np.maximum(boxes[:, :2], own[:2])).clip(0).prod(axis=1)
        return bool((areas(boxes) - shared > LEAST_BEYOND * areas(own[None])).any())
