"""Tells whether something that was refused as a note is a header card, and reads it."""

from dataclasses import dataclass

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.channels import PATH_FACES, sources, visible_name
from counterd.imaging.observation import Observation
from counterd.verdict.cards import barcode, layout, stripes
from counterd.verdict.features import typical_level
from counterd.verdict.feed_faults import DOUBLE_THICKNESS
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict

STRIPED_FROM = 0.5
EDGE_MM = 1.5
CUT_WITHIN_MM = 5  # by which scissors may make a card longer or wider
IN_PLACE_WITHIN_MM = 7
MOST_PER_MM = 5  # more pixels would only take longer
SCALES = (0.85, 1.08)  # at which a printer may have printed it
# Office paper may be so much denser than a note that it passes for two. Only what is denser still is two sheets.
MOST_NOTES_DENSE = 1.85
EVEN_WITHIN = 1.25  # the brightest against the darkest of bare paper
BLANK_FROM = 150  # levels


@dataclass(frozen=True)
class NotePaper:
    """One note, as this sensor measures it."""

    transmission: float
    thickness: float | None


@dataclass(frozen=True)
class _Reading:
    reference: str
    scale: float  # at which it was printed
    off_mm: float  # from the barcode's place


def card_verdict(scan: Observation, note: NotePaper) -> Verdict | None:
    """None if nothing about it suggests a card."""
    faces = [name for face in PATH_FACES if (name := visible_name(scan.planes, face))]
    through = sources(scan.planes, "upper").get("irt")
    shares = stripe_shares(scan, [*faces, through] if through else faces)
    striped = [name for name, share in shares.items() if share >= STRIPED_FROM]
    if not striped:
        if len(faces) == 1 and _blank_card(scan, list(shares)):
            return _unreadable("it is blank, and of a card's size: a card printed on one side may lie face down")
        return None
    readings = [x for name in striped if name != through and (x := _reading(scan, name))]
    if not readings and through in striped and (shadow := _reading(scan, through)):
        readings = [shadow]
    if not readings:
        return _unreadable("its barcode is damaged or covered")
    reference = readings[0].reference
    if readings[-1].reference != reference:
        return _unreadable(f"one side says {reference}, and the other {readings[-1].reference}")
    if doubt := _second_sheet(scan, readings[0].scale, note):
        return _unreadable(f"the card of {reference} {doubt}, so something may have gone through with it")
    # A back that the printer put in the wrong place may be another card's.
    if min(reading.off_mm for reading in readings) > IN_PLACE_WITHIN_MM:
        return _unreadable("its barcode is out of place, so it is torn, or was printed or cut wrongly")
    return Verdict(Reason.CARD, card=reference)


def stripe_shares(scan: Observation, names: list[str]) -> dict[str, float]:
    outline = scan.measured
    length, width = (
        max(round((mm - 2 * EDGE_MM) / stripes.PIXEL_MM), 1) for mm in (outline.length_mm, outline.width_mm)
    )
    planes = scan.cut(outline, (length, width), EDGE_MM, smooth=True, needed=names)
    return {name: stripes.stripe_share(planes[name]) for name in names}


def _unreadable(detail: str) -> Verdict:
    return Verdict(Reason.UNREADABLE_CARD, detail=detail)


def _reading(scan: Observation, name: str) -> _Reading | None:
    picture = scan.sharp_channel(name)
    if (shrinking := MOST_PER_MM * scan.measured.length_mm / picture.shape[1]) < 1:
        picture = cv2.resize(picture, None, fx=shrinking, fy=shrinking)
    if (decoded := barcode.decode(picture)) is None:
        return None
    corners = (decoded.corners - np.array(picture.shape[::-1]) / 2) * scan.measured.length_mm / picture.shape[1]
    scale = float(np.linalg.norm(corners[2] - corners[0])) / 2**0.5 / layout.BARCODE_MM
    up = np.sign(corners[0, 1] - corners[2, 1])  # in a mirror too, these corners are its top and its bottom
    off = corners.mean(axis=0) - (0, up * scale * layout.BARCODE_ABOVE_MIDDLE_MM)
    return _Reading(decoded.reference, scale, float(np.abs(off).max()))


def _second_sheet(scan: Observation, scale: float, note: NotePaper) -> str | None:
    outline, channels = scan.measured, sources(scan.planes, "upper")
    too_long = outline.length_mm - scale * layout.LENGTH_MM
    too_wide = outline.width_mm - scale * layout.WIDTH_MM
    if max(too_long, too_wide) > CUT_WITHIN_MM:
        return "is larger than it was printed"
    thick = scan.planes[channels["thick"]] if "thick" in channels else None
    if thick is not None and note.thickness and typical_level(thick) > DOUBLE_THICKNESS * note.thickness:
        return "is as thick as two notes"
    if "irt" not in channels:
        return None
    lanes = _lanes(scan.planes[channels["irt"]])
    if np.median(lanes) < 255 * note.transmission**MOST_NOTES_DENSE:
        return "lets too little light through"
    if not _even(lanes):
        return "shows other print against the light"
    return None


def _lanes(plane: Array) -> Array:
    per_mm = 2
    card = cv2.resize(plane, (layout.LENGTH_MM * per_mm, layout.WIDTH_MM * per_mm))
    return np.hstack([card[lane.pixels(per_mm)] for lane in layout.LANES])


def _even(paper: Array) -> bool:
    darkest, brightest = np.percentile(paper, (5, 95))
    return bool(brightest <= EVEN_WITHIN * darkest)


def _blank_card(scan: Observation, names: list[str]) -> bool:
    """The back of a card whose ink does not show against the light. A note has a watermark, a thread or print there."""
    outline, planes = scan.measured, scan.planes
    scale = outline.length_mm / layout.LENGTH_MM
    sized = SCALES[0] <= scale <= SCALES[1] and abs(outline.width_mm - scale * layout.WIDTH_MM) <= CUT_WITHIN_MM
    if not (sized and scan.stream.to_scale and typical_level(planes[names[0]]) >= BLANK_FROM):
        return False
    return all(_even(planes[name][4:-4, 4:-4]) for name in names)
