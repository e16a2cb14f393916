"""What a sensor can measure, and the names by which the rest of counterd asks for it."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Literal, get_args

import cv2
import numpy as np

from counterd.arrays import Array

Kind = Literal["vis", "irr", "irt", "red", "green", "blue", "uv", "mag", "thick"]
KINDS: tuple[Kind, ...] = get_args(Kind)  # the line format numbers them in this order
PathFace = Literal["upper", "lower"]
PATH_FACES: tuple[PathFace, ...] = get_args(PathFace)
KIND_TITLES = {
    "vis": "visible light",
    "irr": "infrared reflection",
    "irt": "infrared transmission",
    "red": "red light",
    "green": "green light",
    "blue": "blue light",
    "uv": "ultraviolet",
    "mag": "magnetism",
    "thick": "thickness",
}
PAPER_LIGHTS: tuple[Kind, ...] = ("vis", "irr", "irt")  # the joint network's input, in its order
REFLECTED = ("vis", "irr", "red", "green", "blue")
THROUGH = ("irt", "mag", "thick")  # the same from either face
TRACKS = ("mag", "thick")
# Corrected levels where there is no paper: a black backing, and the transmission lamp shining straight in.
EMPTY_LEVELS = dict.fromkeys(KINDS, 0) | dict.fromkeys(REFLECTED, 8) | {"irt": 255}

# Pictures of one note by channel, each as its own sensor sees it. So a lower one's left is an upper one's right.
Planes = dict[str, Array]


def channel_name(kind: str, face: PathFace) -> str:
    return kind if face == "upper" else f"{kind}_lower"


PARTS = {channel_name(kind, face): (kind, face) for face in PATH_FACES for kind in KINDS}


def kind_of(name: str) -> Kind:
    return PARTS[name][0]


def face_of(name: str) -> PathFace:
    return PARTS[name][1]


def title_of(name: str) -> str:
    title = KIND_TITLES[kind_of(name)]
    return title if face_of(name) == "upper" else f"{title}, lower face"


def titles_of(names: Iterable[str]) -> str:
    return "; ".join(map(title_of, names))


def visible_name(names: Iterable[str], face: PathFace = "upper") -> str | None:
    """The channel in which a face is recognised. On a colour sensor that is green."""
    present = set(names)
    return next((name for kind in ("vis", "green") if (name := channel_name(kind, face)) in present), None)


def sources(names: Iterable[str], face: PathFace) -> Mapping[str, str]:
    """For each kind that can be had of one face, the channel that gives it. Empty if the face is not seen."""
    return _sources(tuple(names), face)


@lru_cache(64)  # each note asks several times before its gate
def _sources(names: tuple[str, ...], face: PathFace) -> Mapping[str, str]:
    visible = visible_name(names, face)
    if visible is None:
        return {}
    found: dict[str, str] = {kind_of(name): name for name in names if kind_of(name) in THROUGH}
    return {"vis": visible} | found | {kind_of(name): name for name in names if face_of(name) == face}


def view_of(planes: Planes, face: PathFace) -> Planes:
    """One face of a note by kind, as a sensor above it would see it."""
    return {kind: seen_from(planes[name], face_of(name), face) for kind, name in sources(planes, face).items()}


def as_channels(view: Planes, face: PathFace, names: Iterable[str]) -> Planes:
    """The reverse of `view_of`, for the kinds that these channels give."""
    given_by = sources(names, face)
    return {given_by[kind]: seen_from(x, face, face_of(given_by[kind])) for kind, x in view.items() if kind in given_by}


def joint_input(view: Planes) -> Array:
    """The paper's 3x60x120, or visible light alone where either infrared channel is lacking."""
    kinds = PAPER_LIGHTS if all(kind in view for kind in PAPER_LIGHTS) else ("vis",)
    return np.array([view[kind] for kind in kinds])


def seen_from(plane: Array, own: PathFace, wanted: PathFace) -> Array:
    return plane if own == wanted else cv2.flip(plane, 1)


def turned(planes: Planes) -> Planes:
    """By half a circle."""
    return {name: cv2.flip(plane, -1) for name, plane in planes.items()}


def flipped(planes: Planes) -> Planes:
    """Turned over like a page. It needs the same channels on both faces."""
    result = {}
    for name, plane in planes.items():
        twin = channel_name(kind_of(name), "lower" if face_of(name) == "upper" else "upper")
        result[name] = planes[twin] if twin in planes else cv2.flip(plane, 1)
    return result
