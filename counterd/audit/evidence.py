"""A note's pictures. Each is a grey PNG with channels, or a serial's copies, one under another."""

from collections.abc import Callable

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.channels import PAPER_LIGHTS, Planes
from counterd.ledger.records import Note
from counterd.machine.journal import Posting
from counterd.verdict.reasons import SUSPICIONS


def pictures(posting: Posting) -> dict[str, bytes]:
    """`planes` is exactly what was judged. A note that a person must look at is also kept at full size."""
    kept, scan, note = dict(posting.pictures), posting.scan, posting.entry.record
    if scan:
        kept |= _stacked("planes", scan.planes)
        if isinstance(note, Note) and note.reason in SUSPICIONS:
            kept |= _stacked("full", scan.full_size())
    return {name: cv2.imencode(".png", np.vstack(list(planes)))[1].tobytes() for name, planes in kept.items()}


def _stacked(name: str, planes: Planes) -> dict[str, Array]:
    """A channel of another size than the first is a picture of its own."""
    shape = next(iter(planes.values())).shape
    own = {f"{name}_{channel}": plane[None] for channel, plane in planes.items() if plane.shape != shape}
    return {name: np.array([plane for plane in planes.values() if plane.shape == shape])} | own


def named_planes(note: Note, name: str, read: Callable[[str], bytes | None]) -> Planes | None:
    """None if it has no such pictures, or they have expired."""
    channels = note.channel_names or PAPER_LIGHTS[: note.channels]
    apart = [channel for channel in channels if f"{name}_{channel}" in note.evidence]
    together = [channel for channel in channels if channel not in apart]
    planes: Planes = {}
    for picture, held in ((name, together), *((f"{name}_{channel}", [channel]) for channel in apart)):
        stored = to_planes(read(picture) or b"", len(held))
        if stored is None:
            return None
        planes.update(zip(held, stored, strict=True))
    return {channel: planes[channel] for channel in channels}


def to_planes(png: bytes, channels: int) -> Array | None:
    stacked = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE) if png and channels else None
    return None if stacked is None or len(stacked) % channels else stacked.reshape(channels, -1, stacked.shape[1])
