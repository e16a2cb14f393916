"""Cuts a note out of a scan or photo that shows a plain background around it."""

import cv2
import numpy as np

from counterd.arrays import Array

SEARCH_SIDE = 480
NOTE_ASPECTS = (1.55, 2.9)


def cut_out(picture: Array) -> Array:
    """The note alone, straight and lying on its long edge. A picture with no margin keeps all its pixels."""
    scale, corners = SEARCH_SIDE / max(picture.shape), None
    if min(picture.shape[:2]) * scale >= 32:
        small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        # Stretched, or all of a dark picture would pass for plain background.
        corners = _find_note(cv2.normalize(small, small, 0, 255, cv2.NORM_MINMAX))
    if corners is None:
        return np.ascontiguousarray(np.rot90(picture)) if picture.shape[0] > picture.shape[1] else picture
    corners = (corners + 0.5) / scale - 0.5
    width, height = (round(float(np.linalg.norm(corners[end] - corners[0]))) + 1 for end in (1, 2))
    target = np.array([[0, 0], [width - 1, 0], [0, height - 1]], np.float32)
    warp = cv2.getAffineTransform(corners.astype(np.float32), target)
    return cv2.warpAffine(picture, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)


def _find_note(picture: Array) -> Array | None:
    """Top left, top right and bottom left corners."""
    foreground = _foreground(picture)
    if foreground is None:
        return None
    specks_gone = cv2.morphologyEx(foreground, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    joined = cv2.morphologyEx(np.pad(specks_gone, 12), cv2.MORPH_CLOSE, np.ones((11, 11), np.uint8))[12:-12, 12:-12]
    contours, _ = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    # Every sizeable piece counts, so a page with two notes is refused later instead of counted as one.
    largest = max(map(cv2.contourArea, contours))
    pieces = [contour for contour in contours if cv2.contourArea(contour) >= 0.003 * largest]
    centre, (length, width), angle = cv2.minAreaRect(np.concatenate(pieces))
    outside = np.ones_like(foreground)
    cv2.fillConvexPoly(outside, cv2.boxPoints((centre, (length + 4, width + 4), angle)).astype(np.int32), (0,))
    if foreground[outside > 0].sum() > 0.02 * outside.sum():
        return None
    if length < width:
        length, width, angle = width, length, angle + 90
    rows, columns = sorted(foreground.shape)
    if width < 16 or not NOTE_ASPECTS[0] < length / width < NOTE_ASPECTS[1] or length * width > 0.9 * rows * columns:
        return None
    # A blank end of a tightly cropped note looks like a margin, but leaves the note its full height.
    if NOTE_ASPECTS[0] < columns / rows < 2.6 and (width > 0.95 * rows or length > 0.975 * columns):
        return None
    # A note that stands on end is turned anticlockwise, with a margin or without.
    turn = np.radians((angle + 45) % 180 - 45)
    along = np.array([np.cos(turn), np.sin(turn)]) * (length - 1) / 2
    across = np.array([-np.sin(turn), np.cos(turn)]) * (width - 1) / 2
    return np.array(centre) + np.array([-along - across, along - across, across - along])


def _foreground(picture: Array) -> Array | None:
    smooth = cv2.blur(picture, (3, 3)).astype(np.float32)
    rows, columns = smooth.shape[:2]
    y, x = np.mgrid[:rows, :columns]
    place = np.dstack([x / columns, y / rows, np.ones_like(x)])
    rim = np.ones((rows, columns), bool)
    rim[4:-4, 4:-4] = False
    # The background is a sloping plane through the rim's commonest colour: light is seldom even.
    plain = np.abs(smooth[rim] - np.median(smooth[rim], axis=0)).max(axis=1) < 30
    for _ in range(3):
        if plain.mean() < 0.5:
            return None
        slope = np.linalg.lstsq(place[rim][plain], smooth[rim][plain], rcond=None)[0]
        misfit = np.abs(smooth[rim] - place[rim] @ slope).max(axis=1)
        tolerance = float(np.clip(4 * np.median(misfit), 10, 28))
        plain = misfit < tolerance
    mask = (np.abs(smooth - place @ slope).max(axis=2) > tolerance).astype(np.uint8)
    # Scanner streaks and lid shadows are thin and run the whole page.
    for lines in (mask, mask.T):
        full = (lines.mean(axis=0) > 0.96).astype(np.uint8)[None]
        thin = full > cv2.morphologyEx(full, cv2.MORPH_OPEN, np.ones((1, 15), np.uint8))
        # A streak takes after its neighbours, so that it leaves no slot where it crosses the note.
        lines[:, thin[0]] = cv2.erode(np.ascontiguousarray(lines), np.ones((1, 17), np.uint8))[:, thin[0]]
    return mask
