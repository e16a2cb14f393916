"""Boxed photos in COCO format, and the validation groups carved from them."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel, FiniteFloat, PositiveInt, ValidationError

from counterd.arrays import Array
from counterd.errors import InputError, first_problem
from counterd.imaging.pictures import read_picture
from counterd.reading import read_bounded
from counterd.tray.pieces import Piece

MAX_BYTES = 200_000_000
VALIDATION_SHARE = 0.14


class _Image(BaseModel):
    id: int
    file_name: str
    width: PositiveInt
    height: PositiveInt
    group: str | int = ""
    source: str = ""


class _Annotation(BaseModel):
    image_id: int
    category_id: int
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


class _Category(BaseModel):
    id: int
    name: str


class _File(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


@dataclass(frozen=True, eq=False)
class BoxedPhoto:
    path: Path
    size: tuple[int, int]  # width and height, which the boxes refer to
    group: str
    source: str
    boxes: Array
    pieces: tuple[Piece, ...]

    def read(self) -> tuple[Array, Array]:
        """The picture, which is shrunk if large, and the boxes in its pixels."""
        picture = read_picture(self.path)
        across, down = np.array(picture.shape[1::-1]) / self.size
        if not 0.97 < across / down < 1.03:
            raise InputError(f"{self.path}: upright, it has not the shape of the {self.size[0]}x{self.size[1]} listed")
        return picture, self.boxes * [across, down, across, down]


def read_coco(path: Path) -> list[BoxedPhoto]:
    """Pictures lie beside the file, or in `images` beside it."""
    content = read_bounded(path, MAX_BYTES, "a COCO file")
    try:
        listed = _File.model_validate_json(content.decode("utf-8-sig"))
        photos = _photos(listed, path.parent)
    except ValidationError as error:
        raise InputError(f"{path}: not a COCO file ({first_problem(error)})") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if not any(photo.pieces for photo in photos):
        raise InputError(f"{path}: it lists no boxes")
    return photos


def _photos(listed: _File, folder: Path) -> list[BoxedPhoto]:
    names = {category.id: category.name for category in listed.categories}
    marks: dict[int, list[_Annotation]] = {image.id: [] for image in listed.images}
    if len(marks) < len(listed.images):
        raise ValueError("two images have the same id")
    for mark in listed.annotations:
        if mark.image_id not in marks or mark.category_id not in names:
            raise ValueError(f"a box names image {mark.image_id} and category {mark.category_id}; one is not listed")
        if min(mark.bbox[2:]) <= 0:
            raise ValueError(f"a box of image {mark.image_id} has no width or no height")
        marks[mark.image_id].append(mark)
    photos = []
    for image in listed.images:
        name = image.file_name.replace("\\", "/")
        path = next((path for path in (folder / "images" / name, folder / name) if path.is_file()), None)
        if path is None:
            raise ValueError(f"{name} is neither beside it nor in the folder images")
        boxes = np.array([mark.bbox for mark in marks[image.id]]).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        pieces = tuple(Piece.named(names[mark.category_id]) for mark in marks[image.id])
        group = name if image.group == "" else str(image.group)
        photos.append(BoxedPhoto(path, (image.width, image.height), group, image.source, boxes, pieces))
    return photos


def split_by_group(photos: list[BoxedPhoto]) -> tuple[list[BoxedPhoto], list[BoxedPhoto]]:
    """Photos to learn from, and photos to validate on: whole groups, about a seventh of each source."""
    source_of = {photo.group: photo.source for photo in photos}  # a group may span sources
    sizes: dict[str, Counter[str]] = defaultdict(Counter)
    for photo in photos:
        sizes[source_of[photo.group]][photo.group] += 1
    held: set[str] = set()
    for groups in sizes.values():
        room = VALIDATION_SHARE * groups.total()
        for group in sorted(groups, key=lambda name: hashlib.sha256(name.encode()).digest()):
            # Several small scenes say more than one long burst.
            if groups[group] <= min(room + 0.5, max(VALIDATION_SHARE * groups.total() / 3, 5)):
                held.add(group)
                room -= groups[group]
    return [photo for photo in photos if photo.group not in held], [photo for photo in photos if photo.group in held]
