"""What scenes and crops are made from: boxed photos, and the coins, bills and bare patches cut out of them."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.imaging.pictures import read_picture
from counterd.tray.boxes import areas, cut_out, resized, shared_areas
from counterd.tray.coco import BoxedPhoto
from counterd.tray.pieces import Piece
from counterd.verdict.labels import Label
from counterd_models.fitting import Progress

FOREIGN = -1  # the class of a bill of a currency that the photos do not have
PHOTO_SIDE, NOTE_SIZE, COIN_SIDE = 1024, (320, 150), 128
T = TypeVar("T")


@dataclass(frozen=True)
class Scene:
    picture: Array
    boxes: Array
    classes: Array


@dataclass(frozen=True)
class Face:
    picture: Array
    number: int  # of its class


class Urn(Generic[T]):
    """Draws rare sorts more often than their share, though not as often as common ones."""

    def __init__(self, things: Sequence[T], sorts: Sequence[Hashable], evenness: float) -> None:
        counts = Counter(sorts)
        self.things, self._bounds = things, np.cumsum([counts[sort] ** -evenness for sort in sorts])

    def __bool__(self) -> bool:
        return bool(self.things)

    def draw(self, rng: Generator) -> T:
        return self.things[int(np.searchsorted(self._bounds, rng.uniform(0, self._bounds[-1])))]


def pieces_of(photos: Sequence[BoxedPhoto], notes: Sequence[Label]) -> list[Piece]:
    """The photos' classes, and every value of their currencies that there is a picture of."""
    boxed = {piece for photo in photos for piece in photo.pieces}
    currencies = {piece.currency for piece in boxed}
    return sorted(boxed | {Piece(note.currency, note.value, "bill") for note in notes if note.currency in currencies})


class Stock:
    def __init__(
        self, photos: Sequence[BoxedPhoto], notes: Sequence[Label], pieces: list[Piece], progress: Progress
    ) -> None:
        self.pieces = pieces
        numbers = {piece: number for number, piece in enumerate(pieces)}
        scenes = []
        for done, photo in enumerate(photos, 1):
            scenes.append(_as_scene(photo, numbers))
            progress("Reading photos", done, len(photos))
        self.photos = Urn(
            scenes, [(photo.source, photo.pieces[:1] and photo.pieces[0].currency) for photo in photos], 0.4
        )

        marked = [(scene, index) for scene in scenes for index in range(len(scene.classes))]
        coins = [(scene, index) for scene, index in marked if pieces[scene.classes[index]].kind == "coin"]
        bills = [(scene, index) for scene, index in marked if pieces[scene.classes[index]].kind == "bill"]
        self.boxed_coins = Urn(coins, [scene.classes[index] for scene, index in coins], 0.6)
        self.boxed_bills = Urn(bills, [scene.classes[index] for scene, index in bills], 0.4)
        discs = [
            Face(cut_out(scene.picture, scene.boxes[index], COIN_SIDE, 1), scene.classes[index])
            for scene, index in coins
            if _lies_clear(scene, index)
        ]
        self.coins = Urn(discs, [disc.number for disc in discs], 0.7)

        # Photographed bills join the scanned ones, or a composed look would itself name the currency.
        flat = [
            _flat_bill(scene, index) for scene, index in bills if _lies_clear(scene, index) and _fills_box(scene, index)
        ]
        sorts: list[Hashable] = [(face.number, "") for face in flat]
        for done, note in enumerate(notes, 1):
            number = numbers.get(Piece(note.currency, note.value, "bill"), FOREIGN)
            flat.append(Face(resized(read_picture(note.path), *NOTE_SIZE), number))
            sorts.append((number, note.face) if number != FOREIGN else (number, note.face, note.currency))
            progress("Reading notes", done, len(notes))
        self.bills = Urn(flat, sorts, 0.8)

        self._unsearched = scenes, [(face.picture, sort) for face, sort in zip(flat, sorts, strict=True)]

        rng = np.random.default_rng(0)
        bare = [
            (patch, photo.group) for scene, photo in zip(scenes, photos, strict=True) for patch in _bare(scene, rng)
        ]
        self.patches = Urn([patch for patch, _ in bare], [group for _, group in bare], 0.7)

    @cached_property
    def lookalikes(self) -> Urn[tuple[Array, Array]]:
        """Pictures and boxes of what is round and no coin: seals, portraits, spots on a cloth."""
        scenes, faces = self._unsearched
        found: list[tuple[Array, Array, Hashable]] = [
            (face, box, sort) for face, sort in faces for box in _round_things(face)
        ]
        for number, scene in enumerate(scenes):
            coins = scene.boxes[[self.pieces[each].kind == "coin" for each in scene.classes]].reshape(-1, 4)
            clear = [box for box in _round_things(scene.picture) if not shared_areas(box[None], coins).any()]
            found += [(scene.picture, box, number // 20) for box in clear]
        return Urn([(picture, box) for picture, box, _ in found], [sort for _, _, sort in found], 0.7)


def _round_things(picture: Array) -> list[Array]:
    scale = NOTE_SIZE[0] / max(picture.shape)
    grey = cv2.blur(
        cv2.cvtColor(resized(picture, *(max(1, round(x * scale)) for x in picture.shape[1::-1])), cv2.COLOR_RGB2GRAY),
        (3, 3),
    )
    circles = cv2.HoughCircles(grey, cv2.HOUGH_GRADIENT_ALT, 1.5, 12, param1=60, param2=0.55, minRadius=4, maxRadius=45)
    return [] if circles is None else [np.array([x - r, y - r, x + r, y + r]) / scale for x, y, r in circles[0, :6]]


def _as_scene(photo: BoxedPhoto, numbers: dict[Piece, int]) -> Scene:
    picture, boxes = photo.read()
    scale = min(1, PHOTO_SIDE / max(picture.shape[:2]))
    width, height = (max(1, round(scale * extent)) for extent in picture.shape[1::-1])
    classes = np.array([numbers[piece] for piece in photo.pieces], int)
    return Scene(resized(picture, width, height), boxes * scale, classes)


def _lies_clear(scene: Scene, index: int) -> bool:
    """Whole, and with no other piece over it. A coin may lie on a bill."""
    box = scene.boxes[index]
    shared = shared_areas(box[None], scene.boxes)[0] * (areas(scene.boxes) < 5 * areas(box))
    inside = box[:2].min() > 1 and (box[2:] < np.array(scene.picture.shape[1::-1]) - 1).all()
    return bool(inside and shared.sum() < 1.06 * areas(box))


def _fills_box(scene: Scene, index: int) -> bool:
    """A bill that lies square: no corner of its box has the colour of the table beside it."""
    small = cut_out(scene.picture, scene.boxes[index], 24, 1.2).astype(np.float32)
    corners = [np.rot90(small, turns) for turns in range(4)]
    return all(np.abs(corner[4:6, 4:6].mean((0, 1)) - corner[1, 1]).max() > 28 for corner in corners)


def _flat_bill(scene: Scene, index: int) -> Face:
    box = scene.boxes[index]
    square = cut_out(scene.picture, box, NOTE_SIZE[0], 0.92)
    lying = square if box[2] - box[0] >= box[3] - box[1] else np.rot90(square)
    return Face(resized(np.ascontiguousarray(lying), *NOTE_SIZE), scene.classes[index])


def _bare(scene: Scene, rng: Generator) -> list[Array]:
    """The two largest of some random windows that hold no money."""
    extent = np.array(scene.picture.shape[1::-1])
    sizes = rng.uniform(0.18, 0.9, (200, 2)) * extent
    starts = rng.random((200, 2)) * (extent - sizes)
    windows = np.hstack([starts, starts + sizes]).astype(int)
    windows = windows[(shared_areas(windows, scene.boxes).sum(1) == 0) & (areas(windows) > 0)]
    return [
        scene.picture[top:bottom, left:right] for left, top, right, bottom in windows[np.argsort(-areas(windows))[:2]]
    ]
