"""Things to lay in a composed scene, as RGBA pictures: handled bills, coins, and what is not money."""

import cv2
import numpy as np
from numpy.random import Generator

from counterd.arrays import Array
from counterd.tray.boxes import resized
from counterd_models.tray.light import log_uniform, recoloured, smooth_noise, to_bytes
from counterd_models.tray.stock import Stock

LETTERS = list("ABCDEFGHIJKLMNOPRSTUVWabcdefghiklmnoprstuvw0123456789    ")


def _colour(rng: Generator) -> list[float]:
    grey = rng.uniform(10, 250)
    return (grey + rng.normal(0, rng.choice([6, 25, 70]), 3)).clip(0, 255).tolist()


def _opaque(picture: Array) -> Array:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA)


def surface(stock: Stock, rng: Generator, width: int, height: int) -> Array:
    """A table, cloth or room: mostly a bare patch of a real photo, mirrored to fill the frame."""
    if stock.patches and rng.random() < 0.8:
        patch = stock.patches.draw(rng)
        patch = cv2.flip(cv2.transpose(patch) if rng.random() < 0.5 else patch, int(rng.integers(-1, 2)))
        scale = max(width, height) / max(patch.shape) * log_uniform(rng, 0.6, 1.3)
        patch = resized(patch, *(max(2, round(scale * extent)) for extent in patch.shape[1::-1]))
        lacking = max(0, height - patch.shape[0]), max(0, width - patch.shape[1])
        filled = cv2.copyMakeBorder(patch, 0, lacking[0], 0, lacking[1], cv2.BORDER_REFLECT)[:height, :width]
        return cv2.transform(filled, np.eye(3)[rng.permutation(3)]) if rng.random() < 0.25 else filled.copy()
    grain = smooth_noise(rng, width, height, int(rng.integers(2, 90))) * rng.uniform(0, 22)
    return to_bytes(np.array(_colour(rng), np.float32) + grain)


def handled_bill(face: Array, rng: Generator, length: int) -> Array:
    """Faded, perhaps folded over, creased and cockled."""
    width = max(4, round(length / rng.uniform(1.85, 2.4)))
    sheet: Array = recoloured(resized(face, length, width), rng, 0.6).astype(np.float32)
    paper = np.percentile(sheet[::4, ::4], 85, axis=(0, 1)).astype(np.float32)
    sheet += (paper - sheet) * np.float32(0.35 * rng.random() ** 2)  # scans have more contrast than photos
    if rng.random() < 0.5:  # many pictures are cut close to the print
        edge = max(1, round(width * rng.uniform(0.02, 0.07)))
        sheet = cv2.copyMakeBorder(sheet, edge, edge, edge, edge, cv2.BORDER_CONSTANT, value=paper.tolist())
    if rng.random() < 0.12:
        kept = round(sheet.shape[1] * rng.uniform(0.5, 0.8))
        sheet = sheet[:, :kept] if rng.random() < 0.5 else sheet[:, -kept:]
    rows, columns = sheet.shape[:2]
    along = np.linspace(0, 1, columns, dtype=np.float32)
    creases = np.array([0, *sorted(rng.normal((0.25, 0.5, 0.75), 0.04)), 1])
    wear = rng.uniform(0, 1) ** 1.5
    panels = (1 + rng.normal(0, 0.13 * wear, 5))[np.searchsorted(creases[1:], along)].astype(np.float32)
    crumple = smooth_noise(rng, columns, rows, int(rng.integers(4, 16))) * np.float32(0.08 * wear)
    sheet = sheet * (panels[:, None] + crumple) * np.float32(rng.uniform(0.75, 1.05))

    room = max(2, rows // 5)
    across, down = np.meshgrid(
        np.arange(columns + 4, dtype=np.float32) - 2, np.arange(-room, rows + room, dtype=np.float32)
    )
    lift = np.interp(across[0] / columns, creases, rng.normal(0, 0.07 * wear * rows, 5)).astype(np.float32)
    cockle = smooth_noise(rng, columns + 4, rows + 2 * room, 4, 2) * np.float32(0.025 * wear * rows)
    return cv2.remap(_opaque(to_bytes(sheet)), across + cockle[..., 0], down + lift + cockle[..., 1], cv2.INTER_LINEAR)


def disc(face: Array, diameter: int) -> Array:
    along = np.abs(np.arange(diameter, dtype=np.float32) + 0.5 - diameter / 2)
    coin = _opaque(resized(face, diameter, diameter))
    coin[..., 3] = to_bytes((0.49 * diameter + 0.5 - np.hypot(along, along[:, None])) * 255)
    return coin


def card(stock: Stock, rng: Generator, length: int) -> Array:
    """A receipt, bank card, phone or leaflet."""
    width = max(4, round(length / rng.uniform(1.3, 2.6)))
    plain = np.full((width, length, 3), _colour(rng) if rng.random() < 0.6 else [rng.uniform(190, 250)] * 3, np.uint8)
    sheet = surface(stock, rng, length, width) if rng.random() < 0.4 else plain
    for _ in range(rng.integers(0, 4)):
        x, y, reach = int(rng.integers(length)), int(rng.integers(width)), int(rng.integers(2, width))
        if rng.random() < 0.5:
            cv2.rectangle(sheet, (x, y), (x + 2 * reach, y + reach), _colour(rng), -1)
        else:
            cv2.circle(sheet, (x, y), reach // 2, _colour(rng), -1, cv2.LINE_AA)
    lines, ink = int(rng.integers(0, 9)), _colour(rng)
    for line in range(lines):
        words, base = "".join(rng.choice(LETTERS, rng.integers(3, 30))), round(width * (line + 0.9) / (lines + 0.5))
        cv2.putText(
            sheet, words, (length // 16, base), int(rng.integers(5)), width / (lines + 2) / 34, ink, 1, cv2.LINE_AA
        )
    return _opaque(sheet)


def button(stock: Stock, rng: Generator, diameter: int) -> Array:
    """A button, bottle top, washer or pill."""
    face = surface(stock, rng, 64, 64) if rng.random() < 0.4 else np.full((64, 64, 3), _colour(rng), np.uint8)
    for _ in range(rng.integers(0, 3)):
        cv2.circle(face, (32, 32), int(rng.integers(5, 31)), _colour(rng), int(rng.choice([-1, 1, 3])), cv2.LINE_AA)
    if rng.random() < 0.3:
        for hole in ((25, 25), (39, 39), (25, 39), (39, 25))[: rng.choice([2, 4])]:
            cv2.circle(face, hole, 4, (25, 25, 25), -1, cv2.LINE_AA)
    return disc(to_bytes(face * (1 + 0.15 * smooth_noise(rng, 64, 64, 3))), diameter)


def finger(rng: Generator, length: int) -> Array:
    width = max(3, length // 3)
    skin = np.array([225, 170, 145], np.float32) * rng.uniform(0.35, 1.05) * rng.normal(1, 0.04, 3)
    rounded = np.sin(np.linspace(0.5, 2.6, 32))[:, None, None] * np.ones((1, 32, 1))
    return cv2.resize(disc(to_bytes(rounded * skin), 32), (length, width))
