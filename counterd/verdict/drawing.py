"""An explanation as a picture."""

import io
import textwrap
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from counterd.arrays import Array
from counterd.imaging.channels import title_of, view_of
from counterd.imaging.normalise import HEIGHT, WIDTH
from counterd.verdict.explanation import Explanation

ZOOM = 4
TILE = (WIDTH * ZOOM, HEIGHT * ZOOM)
GAP, CAPTION, LINE, COLUMNS = 14, 26, 28, 3
HEADLINE_CHARACTERS = 140
HEADS = ("value", "direction", "authenticity")


def enlarged(plane: Array) -> Array:
    return cv2.cvtColor(cv2.resize(plane, TILE, interpolation=cv2.INTER_CUBIC), cv2.COLOR_GRAY2RGB)


def heat_overlay(plane: Array, heat: Array) -> Array:
    heat = cv2.resize(heat.astype(np.float32), TILE).clip(0, 1)
    colours = cv2.applyColorMap((heat * 255).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    return (0.4 * enlarged(plane) + 0.6 * colours).astype(np.uint8)


def departure_overlay(plane: Array, departure: Array) -> Array:
    """Red grows from half the limit, and an outline marks what is over it, so that colour is not the only sign."""
    scores = cv2.resize(np.ascontiguousarray(departure, np.float32), TILE, interpolation=cv2.INTER_NEAREST)
    tint = (0.55 * (2 * scores - 1).clip(0, 1))[..., None]
    picture = (enlarged(plane) * (1 - tint) + np.array([255, 30, 0]) * tint).astype(np.uint8)
    outlines, _ = cv2.findContours((scores > 1).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(picture, outlines, -1, (255, 255, 0), 2)


def to_png(picture: Array | Image.Image) -> bytes:
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    image.save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def draw(explanation: Explanation, headlines: Sequence[str]) -> bytes:
    planes, names = view_of(explanation.planes, "upper"), list(explanation.planes)
    tiles: list[tuple[str, Array | str] | None] = []
    for first in range(0, len(names), COLUMNS):
        row = names[first : first + COLUMNS]
        spare = [None] * (COLUMNS - len(row))
        tiles += [(title_of(name).capitalize(), enlarged(explanation.planes[name])) for name in row] + spare
        for name in row:
            heat = explanation.departure.get(name)
            shown = "not checked" if heat is None else departure_overlay(explanation.planes[name], heat)
            tiles.append((f"Departure from genuine notes: {title_of(name)}", shown))
        tiles += spare
    for method, maps in (("Grad-CAM", explanation.grad_cam), ("pGrad-CAM", explanation.pgrad_cam)):
        for head in HEADS:
            heat = maps.get(head)
            under = planes.get("irt", planes["vis"]) if head == "authenticity" else planes["vis"]
            empty = " (empty)" if heat is not None and not heat.any() else ""
            shown = "this head has no say here" if heat is None else heat_overlay(under, heat)
            tiles.append((f"{method}: {head}{empty}", shown))

    headlines = [line for headline in headlines for line in textwrap.wrap(headline, HEADLINE_CHARACTERS)]
    top = GAP + LINE * len(headlines)
    size = GAP + COLUMNS * (TILE[0] + GAP), top + len(tiles) // COLUMNS * (TILE[1] + CAPTION + GAP)
    page = Image.new("RGB", size, "white")
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(16)
    for number, headline in enumerate(headlines):
        pen.text((GAP, GAP + number * LINE), headline, "black", ImageFont.load_default(20))
    for number, tile in enumerate(tiles):
        if tile is None:
            continue
        (caption, shown), (down, across) = tile, divmod(number, COLUMNS)
        x, y = GAP + across * (TILE[0] + GAP), top + down * (TILE[1] + CAPTION + GAP) + CAPTION
        pen.text((x, y - 4), caption, "black", font, "ld")
        if isinstance(shown, str):
            pen.rectangle((x, y, x + TILE[0], y + TILE[1]), "#eeeeee")
            pen.text((x + TILE[0] / 2, y + TILE[1] / 2), shown, "#555555", font, "mm")
        else:
            page.paste(Image.fromarray(shown), (x, y))
    return to_png(page)
