"""A note's serial numbers and defects, drawn from its evidence for a person to look at."""

import cv2
import numpy as np

from counterd.audit.evidence import to_planes
from counterd.audit.log_view import LogView
from counterd.ledger.records import Entry, Note
from counterd.verdict.drawing import to_png
from counterd.verdict.fitness.limits import describe
from counterd.verdict.fitness.paper import PIXEL_MM, RIM_MM

PIXELS_A_MM, BORDER = 6, 28
UNFIT, WITHIN_LIMIT = (200, 20, 20), (20, 90, 190)


def defects_png(log: LogView, note: Entry[Note]) -> bytes | None:
    """Each defect outlined with its size: red if it makes the note unfit."""
    stored = to_planes(log.evidence(note, "surface") or b"", 1)
    if stored is None:
        return None
    grey = cv2.resize(
        stored[0], None, fx=PIXELS_A_MM * PIXEL_MM, fy=PIXELS_A_MM * PIXEL_MM, interpolation=cv2.INTER_CUBIC
    )
    picture = cv2.cvtColor(np.pad(grey, BORDER, constant_values=255), cv2.COLOR_GRAY2RGB)
    taken: list[int] = []
    for defect in note.record.defects or ():
        colour, label = UNFIT if defect["unfit"] else WITHIN_LIMIT, describe(defect).replace("²", "2")
        corners = ((np.array(defect["outline"] or [(0, 0)]) - RIM_MM) * PIXELS_A_MM + BORDER).round().astype(np.int32)
        cv2.polylines(picture, [corners], True, colour, 2, cv2.LINE_AA)
        (width, height), _ = cv2.getTextSize(label, cv2.FONT_HERSHEY_SIMPLEX, 0.7, 1)
        left, base = int(min(corners[:, 0].min(), picture.shape[1] - width - 10)), int(corners[:, 1].min()) - 3
        while any(abs(base - other) < height + 8 for other in taken):
            base += 4
        taken.append(base)
        cv2.rectangle(picture, (left, base - height - 8), (left + width + 8, base), colour, -1)
        cv2.putText(
            picture, label, (left + 4, base - 5), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255), 1, cv2.LINE_AA
        )
    return to_png(picture)
