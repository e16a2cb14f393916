"""Which anchors answer for which box, and what the networks pay for their mistakes."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as logistic_loss
from torch.nn.functional import cross_entropy

from counterd.arrays import Array
from counterd_models.tray.crops import Crop
from counterd_models.tray.networks import Detector, SecondLook
from counterd_models.tray.stock import Scene

ANCHOR_REACH = 2.0  # an anchor answers for boxes up to this many times its width and height, or as small
NEIGHBOURS_FROM_CELLS = 2.5
BOX_WEIGHT, CLASS_WEIGHT, SIZE_WEIGHT = 2.5, 0.5, 4


def assign(boxes: Array, anchors: Array, strides: tuple[int, ...], side: int) -> dict[tuple[int, ...], int]:
    """(scale, row, column, anchor) -> box. Where boxes compete, the one that fits the place best has it."""
    claims = []
    for number, box in enumerate(boxes):
        size, centre = box[2:] - box[:2], (box[:2] + box[2:]) / 2
        misfit = np.abs(np.log(size / anchors)).max(-1)
        for scale, anchor in np.argwhere(misfit <= max(np.log(ANCHOR_REACH), misfit.min())).tolist():
            place = centre / strides[scale]
            cell = place.astype(int)
            cells = [cell]
            # A centre on the edge of the next cell is nearly right for a large box, and teaches three times as much.
            for axis in np.flatnonzero(size >= NEIGHBOURS_FROM_CELLS * strides[scale]):
                cells.append(cell + np.eye(2, dtype=int)[axis] * (1 if place[axis] % 1 > 0.5 else -1))
            for column, row in cells:
                if 0 <= min(row, column) <= max(row, column) < side // strides[scale]:
                    cost = misfit[scale, anchor] + np.abs(place - (column + 0.5, row + 0.5)).sum()
                    claims.append((cost, (scale, int(row), int(column), anchor), number))
    return {place: number for _, place, number in sorted(claims, reverse=True)}


def detection_loss(model: Detector, pictures: Tensor, scenes: list[Scene]) -> Tensor:
    predictions = model(pictures)
    anchors, side = model.anchors.cpu().numpy(), pictures.shape[-1]
    claimed: list[list[tuple[float, ...]]] = [[] for _ in predictions]
    for index, scene in enumerate(scenes):
        places = assign(scene.boxes, anchors, model.strides, side)
        for (scale, *place), number in places.items():
            claimed[scale].append((index, *place, scene.classes[number], *scene.boxes[number]))

    loss = pictures.new_zeros(())
    for predicted, boxes, rows in zip(
        predictions, model.boxes([each[..., :4] for each in predictions]), claimed, strict=True
    ):
        objectness = predicted[..., 4]
        wanted = torch.zeros_like(objectness)
        if rows:
            table = pictures.new_tensor(np.array(rows))
            where, classes = tuple(table[:, :4].long().T), table[:, 4].long()
            overlap, distance = _agreement(boxes[where], table[:, 5:])
            wanted[where] = 0.3 + 0.7 * overlap.detach()
            logits = predicted[where][:, 5:]
            names = classes[:, None] == torch.arange(logits.shape[1], device=logits.device)  # foreign money has none
            loss = loss + BOX_WEIGHT * (1 - overlap + distance).sum()
            loss = loss + CLASS_WEIGHT * logistic_loss(logits, names.float(), reduction="sum")
        # Focal weighting: thousands of plainly empty cells must not drown the few that are wrong.
        focus = (objectness.sigmoid() - wanted).square()
        loss = loss + 2 * (focus * logistic_loss(objectness, wanted, reduction="none")).sum()
    return loss / max(sum(map(len, claimed)), 10 * len(scenes))


def _agreement(found: Tensor, true: Tensor) -> tuple[Tensor, Tensor]:
    """Intersection over union, and the squared distance of the centres relative to the boxes' span."""
    shared = (torch.minimum(found[:, 2:], true[:, 2:]) - torch.maximum(found[:, :2], true[:, :2])).clamp(min=0).prod(1)
    union = (found[:, 2:] - found[:, :2]).prod(1) + (true[:, 2:] - true[:, :2]).prod(1) - shared
    span = torch.maximum(found[:, 2:], true[:, 2:]) - torch.minimum(found[:, :2], true[:, :2])
    apart = (found[:, :2] + found[:, 2:] - true[:, :2] - true[:, 2:]) / 2
    return shared / union, apart.square().sum(1) / span.square().sum(1)


def naming_loss(model: SecondLook, pictures: Tensor, crops: list[Crop]) -> Tensor:
    logits, sizes = model(pictures)
    names = torch.tensor([int(crop.number) % logits.shape[1] for crop in crops], device=logits.device)
    coins = [number for number, crop in enumerate(crops) if crop.log_size is not None]
    size_errors = sizes[coins] - sizes.new_tensor([crops[number].log_size for number in coins])
    return cross_entropy(logits, names, label_smoothing=0.04) + SIZE_WEIGHT * size_errors.abs().sum() / len(crops)
