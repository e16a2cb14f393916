"""Finds a note in a photo. It is a flat print of a known design, so each guess at its outline can be fitted to one."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.normalise import HEIGHT, WIDTH
from counterd.imaging.quadrangles import USUAL_ASPECT, in_box, quadrangles, rectangle, straightened
from counterd.verdict.bend import bent, fit_bend
from counterd.verdict.jury import coarse_layout, coarse_templates
from counterd.verdict.manifest import Design, Face
from counterd.verdict.pack import Pack
from counterd.verdict.regions import TEMPLATE_SHAPE
from counterd.verdict.window_fits import WindowFits

SEARCH_SIDE = 800
TEMPLATES_A_GUESS = 8
# How many of the best guesses go on to each round of fitting.
ROUNDS = (10, 6, 3, 2, 1, 1)
FOUND = 0.63  # likeness after fitting, which foreign notes and bare tables stay well under
MOST_OUTSIDE = 0.08  # of the note, beyond the photo's edge
_CORNERS = rectangle(WIDTH, HEIGHT)
_POINTS = np.mgrid[8 : WIDTH - 7 : 5j, 8 : HEIGHT - 7 : 3j].reshape(2, -1).T.astype(np.float32)


@dataclass(frozen=True)
class Located:
    corners: Array  # from the note's top left, or its bottom right
    likeness: float
    template: int
    cells: Array

    @property
    def is_turned(self) -> bool:
        return self.template % 2 == 1


class Locator:
    def __init__(self, packs: Sequence[Pack]) -> None:
        self._network = packs[0].network
        fine = np.concatenate([pack.arrays["templates"].reshape(-1, *TEMPLATE_SHAPE) for pack in packs])
        self._fits, self._coarse = WindowFits(fine), coarse_templates(fine)
        manifests = [pack.manifest for pack in packs]
        self._faces = [(manifest.designs[look.design], look.face) for manifest in manifests for look in manifest.looks]

    def face_of(self, note: Located) -> tuple[Design, Face]:
        return self._faces[note.template // 2]

    def likeness(self, picture: Array) -> float:
        """To any note, of a picture as it is."""
        small = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
        return self._matched(small, _CORNERS).likeness

    def find(self, photo: Array, box: Array | None = None) -> Located | None:
        """Anywhere, or roughly in this box."""
        scale = min(SEARCH_SIDE / max(photo.shape), 1)
        small = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) if scale < 1 else photo
        grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
        guesses = quadrangles(small) if box is None else in_box(small, box * scale)
        # A stretched photo can make either side the longer. A note on end is turned anticlockwise, as everywhere.
        tried = [self._tried(grey, np.roll(x, turn, axis=0)) for x in guesses for turn in (0, -1)]
        for kept in ROUNDS:
            best = sorted(tried, key=lambda each: -each.likeness)[:kept]
            tried = [self._tried(grey, self._fitted(each)) for each in best]
        found = tried[0]
        if not found.likeness >= FOUND or not cv2.isContourConvex(found.corners):
            return None
        return Located((found.corners + 0.5) / scale - 0.5, found.likeness, found.template, found.cells)

    def cut_out(self, photo: Array, note: Located) -> Array:
        """In its design's proportions, and as sharp as its shorter sides are in the photo."""
        size_mm = self.face_of(note)[0].size_mm
        aspect = size_mm[0] / size_mm[1] if size_mm else USUAL_ASPECT
        top, right, bottom, left = np.linalg.norm(note.corners - np.roll(note.corners, -1, axis=0), axis=1)
        height = max(min(top / aspect, bottom / aspect, left, right), HEIGHT)
        size = np.array([round(height * aspect), round(height)])
        # What no perspective explains is a fold. A few points of each row and column are enough to undo it.
        places = (np.dstack(np.meshgrid(*(np.arange(side) for side in size // 4))) + 0.5) / (size // 4)
        wanted = (places * (WIDTH, HEIGHT) - 0.5).reshape(-1, 2).astype(np.float32)
        in_note = 2 * wanted - bent(self._bend(note), wanted)
        to_photo = cv2.getPerspectiveTransform(_CORNERS, note.corners.astype(np.float32))
        in_photo = cv2.perspectiveTransform(in_note.reshape(places.shape), to_photo)
        x, y = cv2.split(cv2.resize(in_photo, (2 * size).tolist()))
        twice = cv2.remap(photo, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        return cv2.resize(twice, size.tolist(), interpolation=cv2.INTER_AREA)

    def _bend(self, note: Located) -> Array:
        return fit_bend(self._fits.matches(note.cells, note.template))

    def _tried(self, grey: Array, corners: Array) -> Located:
        large = straightened(grey, corners, (3 * WIDTH, 3 * HEIGHT))
        return self._matched(cv2.resize(large, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA), corners)

    def _matched(self, plane: Array, corners: Array) -> Located:
        cells = self._network.read(plane[None]).cells
        likely = np.argsort(self._coarse @ coarse_layout(cells))[-TEMPLATES_A_GUESS:].copy()
        likeness = self._fits.everywhere(cells, likely).mean(axis=1)
        return Located(corners, float(likeness.max()), int(likely[likeness.argmax()]), cells)

    def _fitted(self, guess: Located) -> Array:
        """The corners that would put its print where the template has it."""
        in_template = bent(self._bend(guess), _POINTS)
        to_guess, _ = cv2.findHomography(in_template, _POINTS)
        if to_guess is None:
            return guess.corners
        to_photo = cv2.getPerspectiveTransform(_CORNERS, guess.corners) @ to_guess
        return cv2.perspectiveTransform(_CORNERS[None], to_photo)[0]


def is_cut_off(photo: Array, note: Located) -> bool:
    inside, _ = cv2.intersectConvexConvex(rectangle(*photo.shape[1::-1]), note.corners)
    return inside < (1 - MOST_OUTSIDE) * cv2.contourArea(note.corners)
