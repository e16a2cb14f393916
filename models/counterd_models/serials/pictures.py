"""Windows on upright pictures of notes."""

import numpy as np

from counterd.arrays import Array
from counterd.imaging.geometry import warped
from counterd.imaging.note_files import read_note
from counterd.verdict.labels import Label
from counterd.verdict.serials.layout import Place
from counterd.verdict.serials.reader import window_on_note
from counterd_drivers.simulator.sheets import Truth, sheet_from_file


def as_seen(label: Label) -> Array:
    """In the sensor's grey."""
    sheet = sheet_from_file(read_note(label.path), Truth())
    return sheet.turned().visible if label.turned else sheet.visible


def window_on_picture(picture: Array, place: Place, length: int) -> Array:
    """The affine map from a window's pixels to the picture's."""
    rows, columns = picture.shape
    return window_on_note(place, length, columns / rows) * [[columns], [rows]] - [[0, 0, 0.5], [0, 0, 0.5]]


def surroundings(picture: Array, place: Place, length: int, size: tuple[int, int], centre: Array) -> Array:
    """A larger window, in which `centre` of the usual one lies in the middle."""
    to_picture = window_on_picture(picture, place, length)
    to_picture[:, 2] += to_picture[:, :2] @ (centre - (np.array(size) - 1) / 2)
    return warped(picture, to_picture, size)
