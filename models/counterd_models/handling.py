"""What befalls a good note, and a photo of it: none of this makes it an altered one. Pictures are 180x360 RGB."""

import cv2
import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd_models.augment import (
    LUMA,
    SOURCE_SIZE,
    TO_SOURCE,
    add_streaks,
    black_and_white,
    grey,
    noise,
    random_frame,
)
from counterd_models.forging import blot, filtered, painted, paper_colour, softened

INKS = np.array([(30, 40, 150), (170, 30, 40), (25, 25, 30), (100, 40, 140), (20, 110, 60), (90, 90, 95)], float)
SKIN = np.array([215, 160, 130], float)
TO_THE_RIM = (np.mgrid[-1:1:9j, -1:1:18j] ** 2).sum(axis=0)
LETTERS = list("ABCDEFGHKMNOPRSTUW0123456789 ")


def stamped(picture: Array, rng: Generator) -> Array:
    """With a ring or a box of lettering, up to 50 mm wide."""
    mark: Array = np.zeros(picture.shape[:2], np.uint8)
    x, y = (int(side * rng.uniform(0.1, 0.9)) for side in SOURCE_SIZE)
    radius, weight = int(rng.uniform(16, 60)), int(rng.integers(1, 4))
    if rng.random() < 0.55:
        for ring in (1, 0.7)[: rng.integers(1, 3)]:
            cv2.circle(mark, (x, y), int(radius * ring), (255,), weight)
    else:
        cv2.rectangle(mark, (x - radius, y - radius // 2), (x + radius, y + radius // 2), (255,), weight)
    for line in range(rng.integers(1, 4)):
        text, start = "".join(rng.choice(LETTERS, 5)), (x - int(0.8 * radius), y + (0, 1, -1)[line] * radius // 2 + 4)
        cv2.putText(mark, text, start, cv2.FONT_HERSHEY_SIMPLEX, radius / 60, (255,), min(weight, 2))
    turn = cv2.getRotationMatrix2D((x, y), rng.uniform(-60, 60), 1)
    mark = cv2.warpAffine(mark, turn, SOURCE_SIZE)
    return _inked(picture, cv2.dilate(mark, np.ones((2, 2), np.uint8)) if rng.random() < 0.3 else mark, rng)


def written_on(picture: Array, rng: Generator) -> Array:
    mark = np.zeros(picture.shape[:2], np.uint8)
    for _ in range(rng.integers(1, 3)):
        stroke = rng.uniform((0, 0), SOURCE_SIZE) + rng.normal((3, 0), rng.uniform(4, 14), (14, 2)).cumsum(axis=0)
        cv2.polylines(mark, [stroke.astype(np.int32)], False, (255,), int(rng.integers(1, 3)))
    return _inked(picture, mark, rng)


def _inked(picture: Array, mark: Array, rng: Generator) -> Array:
    ink, region = INKS[rng.integers(len(INKS))], mark * np.float32(rng.uniform(0.5, 1) / 255)
    return filtered(picture, ink / 220, region) if rng.random() < 0.6 else painted(picture, ink, region)


def _oval(rng: Generator, centre: Array, radii: Array) -> Array:
    region = np.zeros(SOURCE_SIZE[::-1], np.float32)
    return cv2.ellipse(
        region, centre.astype(int).tolist(), radii.astype(int).tolist(), rng.uniform(0, 180), 0, 360, (1,), -1
    )


def _at_an_edge(rng: Generator) -> Array:
    place = rng.random(2)
    place[int(rng.random() < 0.35)] = rng.integers(2)
    return place * SOURCE_SIZE


def worn(picture: Array, rng: Generator) -> Array:
    if rng.random() < 0.15:
        picture = stamped(picture, rng)
    if rng.random() < 0.12:
        picture = written_on(picture, rng)
    if rng.random() < 0.15:  # soil, tea or yellowed tape
        stain = _oval(rng, rng.random(2) * SOURCE_SIZE, rng.uniform(8, 36, 2))
        picture = filtered(
            picture, 1 - rng.uniform(0.1, 0.4) * np.array([0.7, 1, 1.5]), softened(stain, rng.uniform(1, 12))
        )
    if rng.random() < 0.08:  # a hole, or a lost corner
        centre = rng.random(2) if rng.random() < 0.5 else rng.integers(0, 2, 2)
        behind = np.full(3, rng.choice((8, 8, 8, 120, 245)))
        picture = painted(picture, behind, _oval(rng, centre * SOURCE_SIZE, rng.uniform(6, 32, 2)))
    return picture


def _folded(picture: Array, rng: Generator) -> Array:
    """Not quite flattened, and so with its panels askew."""
    moves = np.repeat(rng.normal(0, (2, 3), (1, 5, 2)), 2, axis=0) + rng.normal(0, 1.5, (2, 5, 2))
    pixels = np.dstack(np.meshgrid(*map(np.arange, SOURCE_SIZE)))
    x, y = cv2.split((pixels + cv2.resize(moves, SOURCE_SIZE)).astype(np.float32))
    return cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def recropped(picture: Array, region: Array, rng: Generator) -> tuple[Array, Array]:
    """More tightly, or with some table showing. The region moves with the picture."""
    warp = TO_SOURCE @ random_frame(rng, rng.uniform(0.2, 0.9)) @ np.linalg.inv(TO_SOURCE)
    table = rng.uniform(0, 255) * rng.uniform(0.7, 1, 3) if rng.random() < 0.3 else paper_colour(picture)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved = cv2.warpPerspective(picture, warp, SOURCE_SIZE, flags=flags, borderValue=table.tolist())
    return moved, cv2.warpPerspective(region, warp, SOURCE_SIZE, flags=flags)


def photographed(picture: Array, rng: Generator) -> Array:
    """By another camera, in other light."""
    if rng.random() < 0.15:
        picture = _folded(picture, rng)
    if rng.random() < 0.15:  # a thumb
        for _ in range(rng.integers(1, 3)):
            thumb = _oval(rng, _at_an_edge(rng), np.array([rng.uniform(25, 65), rng.uniform(14, 27)]))
            picture = painted(picture, SKIN * rng.uniform(0.2, 1.1) * rng.uniform(0.92, 1.08, 3), softened(thumb, 3))
    if rng.random() < 0.15:  # glare, or a hologram that catches the light
        gleam = softened(_oval(rng, rng.random(2) * SOURCE_SIZE, rng.uniform(8, 40, 2)), rng.uniform(6, 25))
        picture = painted(
            picture, paper_colour(picture) * rng.uniform(0.9, 1.25, 3), gleam * np.float32(rng.uniform(0.3, 0.8))
        )
    if rng.random() < 0.3:  # a shadow, which is the paler the sharper it is
        softness = rng.uniform(2, 50)
        depth = rng.uniform(0.08, 0.24 + softness / 220)
        shadow = softened(blot(picture.shape, rng.uniform(0.1, 0.7), rng), softness)
        picture = filtered(picture, (1 - depth) * (1 + depth * rng.normal(0, 0.15) * np.array([1, 0, -1])), shadow)
    if rng.random() < 0.2:  # beyond a fold
        beyond = np.zeros(picture.shape[:2], np.float32)
        beyond[:, : round(SOURCE_SIZE[0] * rng.choice((0.25, 0.5, 0.5, 0.75)))] = 1
        picture = filtered(picture, np.full(3, rng.uniform(0.75, 1)), beyond if rng.random() < 0.5 else 1 - beyond)
    if rng.random() < 0.15:
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.6, 1.8))
    style = rng.random()
    if style < 0.04:
        return cv2.cvtColor(add_streaks(black_and_white(grey(picture), rng), rng), cv2.COLOR_GRAY2RGB)
    if style < 0.14:
        return cv2.cvtColor(grey(picture, rng.dirichlet(LUMA * 8 + 0.5)), cv2.COLOR_GRAY2RGB)
    saturation = np.exp(rng.normal(0.05, 0.27))
    mixing = saturation * np.eye(3) + (1 - saturation) * LUMA + rng.normal(0, 0.03, (3, 3))
    cast = rng.permutation((1, 0.75, 0.45)) if style < 0.2 else np.exp(rng.normal(0, 0.08, 3))
    picture = cv2.transform(picture, mixing * (cast / cast.max())[:, None])
    light: Array = noise(rng, (2, 3))[..., None] * 0.1 + rng.normal(0, rng.choice((0.02, 0.02, 0.05)), (2, 3, 3))
    light = cv2.resize(light, TO_THE_RIM.shape[::-1])
    if rng.random() < 0.2:  # a lens that darkens the rim, or paper that has browned there
        light -= TO_THE_RIM[..., None] * rng.uniform(0.05, 0.3) * rng.uniform((0.5, 0.9, 1), (1, 1, 2))
    lit = cv2.multiply(picture, cv2.resize(np.exp(light - 0.05).astype(np.float32), SOURCE_SIZE), dtype=cv2.CV_8U)
    curves = np.linspace(0, 1, 256)[:, None, None] ** np.exp(rng.normal(0, 0.18) + rng.normal(0, 0.07, 3))
    return cv2.LUT(lit, (255 * curves).astype(np.uint8))
