"""Training scenes: real photos turned and stretched, composed scenes, and mosaics of both."""

import cv2
import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.tray.boxes import PADDING_GREY, areas, resized, shared_areas
from counterd_models.tray import props
from counterd_models.tray.light import log_uniform, photographed, recoloured
from counterd_models.tray.stock import Scene, Stock

MOSAIC_GRIDS = {1: (1, 1), 2: (2, 1), 4: (2, 2), 6: (3, 2)}
MOSAIC_SHARE = 0.5  # a whole photo is what the detector meets in use, so the rest are single
COMPOSED_SHARE, EMPTY_SHARE = 0.3, 0.06
STRETCH = 1.6  # every photo is stretched up to this much either way, so that shape names no currency
LEAST_SEEN, LEAST_PIXELS = 0.3, 5


def pose(rng: Generator, stretch: float = 1.4) -> Array:
    """A turn, mostly nearly square to the frame as people lay things, and then the camera's stretch."""
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else rng.integers(4) * np.pi / 2 + rng.normal(0, 0.08)
    wider = np.sqrt(log_uniform(rng, 1 / stretch, stretch)) if rng.random() < 0.5 else 1
    return np.diag([wider, 1 / wider]) @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]


def posed(prop: Array, turn: Array, rng: Generator, perspective: float = 0) -> Array:
    """Cut to what is opaque, so that its extent is its box."""
    rows, columns = prop.shape[:2]
    corners = np.array([[0, 0], [columns, 0], [columns, rows], [0, rows]], np.float32)
    moved = (corners + rng.normal(0, perspective * rows * rng.random(), (4, 2))) @ turn.T
    moved -= moved.min(0)
    size = np.ceil(moved.max(0)).astype(int) + 1
    # Colour is carried past the edge, or the rim would be mixed with black.
    warp = cv2.getPerspectiveTransform(corners, moved.astype(np.float32))
    laid = cv2.warpPerspective(prop, warp, size.tolist(), borderMode=cv2.BORDER_REPLICATE)
    laid[..., 3] = cv2.warpPerspective(np.ascontiguousarray(prop[..., 3]), warp, size.tolist())
    x, y, width, height = cv2.boundingRect((laid[..., 3] > 127).astype(np.uint8))
    return laid[y : y + max(height, 1), x : x + max(width, 1)]


def box_at(prop: Array, centre: Array) -> Array:
    size = np.array(prop.shape[1::-1])
    start = np.round(centre - size / 2).astype(int)
    return np.concatenate([start, start + size])


def lay(picture: Array, prop: Array, box: Array, rng: Generator) -> None:
    if rng.random() < 0.7:
        fall = np.round(rng.normal(0, 0.6 + 0.025 * min(prop.shape[:2]), 2)).astype(int)
        shadow = np.zeros((prop.shape[0] + 6, prop.shape[1] + 6, 4), np.uint8)
        shadow[3:-3, 3:-3, 3] = prop[..., 3] * rng.uniform(0.15, 0.6)
        _blend(picture, cv2.blur(shadow, (5, 5)), box[:2] + fall - 3)
    _blend(picture, prop, box[:2])


def _blend(picture: Array, prop: Array, start: Array) -> None:
    (left, top), (right, bottom) = start.clip(0), np.minimum(start + prop.shape[1::-1], picture.shape[1::-1])
    if right > left and bottom > top:
        seen = prop[top - start[1] : bottom - start[1], left - start[0] : right - start[0]]
        cover, under = seen[..., 3].astype(np.float32) / 255, picture[top:bottom, left:right]
        under[:] = cv2.blendLinear(cv2.cvtColor(seen, cv2.COLOR_RGBA2RGB), under, cover, 1 - cover)


def framed(scene: Scene, left: int, top: int, width: int, height: int) -> Scene:
    """A window on a scene. Boxes are cut to it, and those that are mostly outside are dropped."""
    picture = np.full((height, width, 3), PADDING_GREY, np.uint8)
    seen = scene.picture[max(top, 0) : top + height, max(left, 0) : left + width]
    picture[max(-top, 0) :, max(-left, 0) :][: seen.shape[0], : seen.shape[1]] = seen
    moved = scene.boxes - [left, top, left, top]
    boxes = moved.clip(0, [width, height, width, height])
    kept = (areas(boxes) > LEAST_SEEN * areas(moved)) & ((boxes[:, 2:] - boxes[:, :2]).min(1) >= LEAST_PIXELS)
    return Scene(picture, boxes[kept], scene.classes[kept])


def turned(scene: Scene, quarters: int) -> Scene:
    picture, boxes = scene.picture, scene.boxes
    for _ in range(quarters):
        width = picture.shape[1]
        boxes = np.stack([boxes[:, 1], width - boxes[:, 2], boxes[:, 3], width - boxes[:, 0]], 1)
        picture = cv2.rotate(picture, cv2.ROTATE_90_COUNTERCLOCKWISE)
    return Scene(picture, boxes, scene.classes)


def real_scene(stock: Stock, rng: Generator, width: int, height: int) -> Scene:
    photo, quarters = stock.photos.draw(rng), int(rng.integers(4))
    extent = np.array(photo.picture.shape[1::-1], float)
    wider = np.sqrt(log_uniform(rng, 1 / STRETCH, STRETCH))
    shape = extent * (wider, 1 / wider)
    # Small coins are looked for in a larger copy of the photo, so such photos are also shown enlarged.
    small = len(photo.boxes) and np.sqrt(areas(photo.boxes).max()) < 0.25 * extent.max()
    zoom = log_uniform(rng, 0.9, 2.2) if small else log_uniform(rng, 0.8, 1.25)
    size = np.maximum(np.round(shape / shape.max() * max(width, height) * zoom), 1).astype(int)
    scaled = Scene(resized(photo.picture, *size.tolist()), photo.boxes * np.tile(size / extent, 2), photo.classes)
    scene = turned(scaled, quarters)
    spare = np.array(scene.picture.shape[1::-1]) - (width, height)
    left, top = (
        np.round(spare * rng.uniform(0.15, 0.85, 2) * ((spare > 0) | (rng.random(2) < 0.5))).astype(int).tolist()
    )
    scene = Scene(photographed(scene.picture, rng), scene.boxes, scene.classes)
    scene = framed(scene, left, top, width, height)
    return (
        _with_money(scene, stock, rng, int(rng.integers(2)), int(rng.integers(3)), 0.1)
        if rng.random() < 0.15
        else scene
    )


def composed_scene(stock: Stock, rng: Generator, width: int, height: int, *, empty: bool = False) -> Scene:
    picture, side = props.surface(stock, rng, width, height), max(width, height)
    for _ in range(rng.choice([0, 0, 1, 2]) + empty):
        if rng.random() < 0.5:
            prop = props.card(stock, rng, max(8, round(side * rng.uniform(0.25, 0.8))))
        else:
            prop = props.button(stock, rng, max(4, round(side * log_uniform(rng, 0.06, 0.3))))
        prop = posed(prop, pose(rng), rng, 0.04)
        lay(picture, prop, box_at(prop, rng.random(2) * (width, height)), rng)
    scene = Scene(picture, np.zeros((0, 4)), np.zeros(0, int))
    if not empty:
        bills = int(rng.choice([0, 1, 1, 1, 2, 2, 3, 4, 6]))
        scene = _with_money(
            scene, stock, rng, bills, int(rng.integers(1, 12)) if not bills or rng.random() < 0.3 else 0, 0.55
        )
    return framed(Scene(photographed(scene.picture, rng), scene.boxes, scene.classes), 0, 0, width, height)


def _with_money(scene: Scene, stock: Stock, rng: Generator, bills: int, coins: int, most_hidden: float) -> Scene:
    picture, boxes, classes = scene.picture, scene.boxes, scene.classes
    frame = np.array(picture.shape[1::-1])
    length = frame.max() * rng.uniform(0.4, 1) / max(1, bills + len(boxes)) ** 0.35
    diameter = length * 0.16 if bills else frame.max() * log_uniform(rng, 0.06, 0.26)
    aligned = pose(rng) if rng.random() < 0.5 else None
    for is_bill in [True] * bills * bool(stock.bills) + [False] * coins * bool(stock.coins):
        face = (stock.bills if is_bill else stock.coins).draw(rng)
        if is_bill:
            prop = props.handled_bill(face.picture, rng, max(10, round(length * rng.uniform(0.9, 1.1))))
            prop = posed(prop, pose(rng) if aligned is None else aligned, rng, 0.09)
        else:
            prop = props.disc(recoloured(face.picture, rng, 0.5), max(7, round(diameter * rng.uniform(0.75, 1.25))))
            prop = posed(prop, pose(rng, 1.7), rng)
        size = np.array(prop.shape[1::-1])
        for _ in range(8):
            box = box_at(prop, frame / 2 + rng.uniform(-0.5, 0.5, 2) * np.maximum(frame - 0.9 * size, 0))
            hidden = shared_areas(box[None], boxes)[0] / np.maximum(areas(boxes), 1)
            if hidden.sum() <= (most_hidden if is_bill else 0.15):
                lay(picture, prop, box, rng)
                if is_bill and rng.random() < 0.15:
                    hold(picture, box, rng)
                boxes, classes = np.vstack([boxes, box.clip(0, np.tile(frame, 2))]), np.append(classes, face.number)
                break
    kept = (boxes[:, 2:] - boxes[:, :2]).min(1) >= LEAST_PIXELS
    return Scene(picture, boxes[kept], classes[kept])


def hold(picture: Array, box: Array, rng: Generator) -> None:
    thumb = posed(props.finger(rng, max(9, round(0.4 * (box[2:] - box[:2]).max()))), pose(rng), rng)
    place = rng.permutation([float(rng.integers(2)), rng.random()])
    lay(picture, thumb, box_at(thumb, box[:2] + place * (box[2:] - box[:2])), rng)


def mosaic(tiles: list[list[Scene]]) -> Scene:
    """Rows of scenes as one."""
    boxes, classes, top = [], [], 0
    for row in tiles:
        left = 0
        for tile in row:
            boxes.append(tile.boxes + np.array([left, top, left, top]))
            classes.append(tile.classes)
            left += tile.picture.shape[1]
        top += row[0].picture.shape[0]
    picture = np.vstack([np.hstack([tile.picture for tile in row]) for row in tiles])
    return Scene(picture, np.vstack(boxes), np.concatenate(classes))


def training_scene(stock: Stock, rng: Generator, side: int, mosaic_of: int) -> Scene:
    def parts(count: int) -> list[int]:
        cuts = (np.arange(1, count) + rng.uniform(-0.2, 0.2, count - 1)) * side / count
        return np.diff([0, *cuts.astype(int), side]).tolist()

    def tile(width: int, height: int) -> Scene:
        chance = rng.random()
        if chance < COMPOSED_SHARE + EMPTY_SHARE:
            return composed_scene(stock, rng, width, height, empty=chance < EMPTY_SHARE)
        return real_scene(stock, rng, width, height)

    columns, rows = rng.permutation(MOSAIC_GRIDS[mosaic_of if rng.random() < MOSAIC_SHARE else 1])
    return mosaic([[tile(width, height) for width in parts(columns)] for height in parts(rows)])
