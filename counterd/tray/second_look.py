"""Looks again at each piece, cut from the photo at its full resolution."""

from dataclasses import dataclass

import numpy as np

from counterd.arrays import Array
from counterd.tray.boxes import cut_out
from counterd.tray.model_file import Model

SIDE, MARGIN = 128, 1.12
AT_ONCE = 8


@dataclass(frozen=True)
class Looked:
    classes: Array  # probabilities of the model's pieces, which with the next two add up to 1
    nothing: Array
    foreign: Array  # a bill of another currency
    log_sizes: Array  # of each coin against its box


def look_again(model: Model, copies: list[Array], boxes: Array) -> Looked:
    """`copies` are the photo and its halvings. Each piece is cut from the smallest that loses it no detail."""
    levels = np.log2((boxes[:, 2:] - boxes[:, :2]).min(1) / SIDE).clip(0, len(copies) - 1).astype(int)
    crops = [cut_out(copies[level], box / 2**level, SIDE, MARGIN) for box, level in zip(boxes, levels, strict=True)]
    runs = [model.run(crops[start : start + AT_ONCE]) for start in range(0, len(crops), AT_ONCE)]
    named, log_sizes = (np.concatenate(outputs) for outputs in zip(*runs, strict=True))
    return Looked(named[:, :-2], named[:, -2], named[:, -1], log_sizes)
