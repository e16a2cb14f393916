"""Training crops for the second look, cut as loosely as a detector cuts them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.tray.boxes import PADDING_GREY, areas, cut_out, resized, shared_areas
from counterd.tray.second_look import MARGIN, SIDE
from counterd_models.tray import props
from counterd_models.tray.light import log_uniform, photographed, recoloured
from counterd_models.tray.scenes import box_at, hold, lay, pose, posed
from counterd_models.tray.stock import Stock

NOTHING = -2  # like FOREIGN, it counts from the end of the network's classes
WIDE = 1.5  # a piece is cut out this many times its size before it is turned


@dataclass(frozen=True)
class Crop:
    picture: Array
    number: int
    log_size: float | None = None  # of a coin against its box


def training_crop(stock: Stock, rng: Generator) -> Crop:
    makers = [
        (_coin, 0.48, stock.boxed_coins),
        (_real_bill, 0.17, stock.boxed_bills),
        (_composed_bill, 0.27, stock.bills),
    ]
    shares = np.array([share * bool(supply) for _, share, supply in makers] + [0.13])
    crop = [*(maker for maker, _, _ in makers), _nothing][rng.choice(4, p=shares / shares.sum())](stock, rng)
    picture = crop.picture
    if rng.random() < 0.1:  # from far away
        picture = resized(resized(picture, *rng.integers(48, 100, 2).tolist()), SIDE, SIDE)
    return Crop(photographed(picture, rng), crop.number, crop.log_size)


def _viewed(wide: Array, rng: Generator, angle: float, zoom: float, slip: float) -> Array:
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    wider = np.exp(rng.normal(0, slip))
    linear = np.diag([wider, 1 / wider]) @ turn * zoom
    shift = (SIDE - 1) / 2 + rng.normal(0, slip * SIDE * 0.7, 2) - linear @ np.full(2, (len(wide) - 1) / 2)
    return cv2.warpAffine(wide, np.column_stack([linear, shift]), (SIDE, SIDE), borderValue=(PADDING_GREY,) * 3)


def _coin(stock: Stock, rng: Generator) -> Crop:
    scene, index = stock.boxed_coins.draw(rng)
    diameter = round(SIDE / MARGIN)
    wide = cut_out(scene.picture, scene.boxes[index], round(diameter * WIDE * 1.15), WIDE * 1.15)
    if rng.random() < 0.55:  # on another table: each currency's photos come from few rooms
        coin = props.disc(cut_out(scene.picture, scene.boxes[index], diameter, 1), diameter)
        wide = props.surface(stock, rng, len(wide), len(wide))
        lay(wide, coin, box_at(coin, np.full(2, len(wide) / 2)), rng)
    log_size = rng.normal(0, 0.06)
    return Crop(_viewed(wide, rng, rng.uniform(0, 2 * np.pi), np.exp(log_size), 0.035), scene.classes[index], log_size)


def _zoom(rng: Generator) -> float:
    """Sometimes so close that only print is seen, which is the same in a scan and a photo."""
    return rng.uniform(1.2, 1.7) if rng.random() < 0.15 else np.exp(rng.normal(0, 0.07))


def _real_bill(stock: Stock, rng: Generator) -> Crop:
    scene, index = stock.boxed_bills.draw(rng)
    wide = cut_out(scene.picture, scene.boxes[index], round(SIDE / MARGIN * WIDE), WIDE)
    angle = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.35 if rng.random() < 0.3 else 0.05)
    return Crop(_viewed(wide, rng, angle, _zoom(rng), 0.05), scene.classes[index])


def _composed_bill(stock: Stock, rng: Generator) -> Crop:
    face = stock.bills.draw(rng)
    bill = posed(props.handled_bill(face.picture, rng, round(SIDE * 1.3)), turn := pose(rng), rng, 0.09)
    size = np.array(bill.shape[1::-1])
    table = props.surface(stock, rng, *np.round(size * WIDE).astype(int).tolist())
    box = box_at(bill, size * WIDE / 2)

    def lay_another(least_apart: float) -> None:
        other = props.handled_bill(stock.bills.draw(rng).picture, rng, round(SIDE * 1.3))
        other = posed(other, turn if rng.random() < 0.6 else pose(rng), rng, 0.09)
        apart = rng.permutation([rng.choice([-1, 1]) * rng.uniform(least_apart, 1.05), rng.normal(0, 0.2)])
        lay(table, other, box_at(other, size * (WIDE / 2 + apart)), rng)

    if rng.random() < 0.3:
        lay_another(0.25)
    lay(table, bill, box, rng)
    if rng.random() < 0.15:
        lay_another(0.6)
    if rng.random() < 0.2:
        hold(table, box, rng)
    if stock.coins and rng.random() < 0.08:
        coin = props.disc(recoloured(stock.coins.draw(rng).picture, rng), SIDE // 5)
        lay(table, coin, box_at(coin, box[:2] + rng.random(2) * size), rng)
    wide = cut_out(table, box, round(SIDE / MARGIN * WIDE), WIDE)
    return Crop(_viewed(wide, rng, 0, _zoom(rng), 0.05), face.number)


def _nothing(stock: Stock, rng: Generator) -> Crop:
    if stock.lookalikes and rng.random() < 0.55:
        wide = cut_out(*stock.lookalikes.draw(rng), round(SIDE / MARGIN * WIDE), WIDE)
        return Crop(_viewed(wide, rng, rng.uniform(0, 2 * np.pi), np.exp(rng.normal(0, 0.12)), 0.05), NOTHING)
    if rng.random() < 0.45:
        scene = stock.photos.draw(rng)
        extent = np.array(scene.picture.shape[1::-1])
        for _ in range(20):
            size = extent * log_uniform(rng, 0.06, 0.7) * rng.uniform(0.7, 1.3, 2)
            start = rng.random(2) * (extent - size)
            box = np.concatenate([start, start + size])
            if shared_areas(box[None], scene.boxes).sum() < 0.12 * areas(box):
                return Crop(
                    np.ascontiguousarray(np.rot90(cut_out(scene.picture, box, SIDE, MARGIN), int(rng.integers(4)))),
                    NOTHING,
                )
    prop = props.card(stock, rng, SIDE) if rng.random() < 0.5 else props.button(stock, rng, SIDE)
    prop = posed(prop, pose(rng), rng, 0.03)
    size = np.array(prop.shape[1::-1])
    table = props.surface(stock, rng, *np.round(size * WIDE).astype(int).tolist())
    lay(table, prop, box := box_at(prop, size * WIDE / 2), rng)
    return Crop(cut_out(table, box, SIDE, MARGIN * np.exp(rng.normal(0, 0.06))), NOTHING)
