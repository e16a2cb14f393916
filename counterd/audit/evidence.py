"""A note's pictures. Each is a grey PNG with the channels, or a serial's copies, one under another."""

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.ledger.records import Note
from counterd.machine.journal import Posting
from counterd.verdict.reasons import SUSPICIONS


def pictures(posting: Posting) -> dict[str, bytes]:
    """`planes` is exactly what was judged. A note that a person must look at is also kept at full size."""
    kept, scan, note = dict(posting.pictures), posting.scan, posting.entry.record
    if scan:
        kept["planes"] = scan.planes
        if isinstance(note, Note) and note.reason in SUSPICIONS:
            kept["full"] = scan.full_size()
    return {name: cv2.imencode(".png", np.vstack(list(planes)))[1].tobytes() for name, planes in kept.items()}


def to_planes(png: bytes, channels: int) -> Array | None:
    stacked = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE) if png else None
    return None if stacked is None or len(stacked) % channels else stacked.reshape(channels, -1, stacked.shape[1])
