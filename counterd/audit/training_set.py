"""Reviewed notes as a training folder: those overturned as genuine, those confirmed as counterfeits."""

import shutil
import tempfile
from pathlib import Path

from counterd.audit.reader import Filter, Reader
from counterd.audit.rejudging import stored_planes
from counterd.imaging.normalise import turn
from counterd.imaging.note_files import Origin
from counterd.verdict.collecting import Collector
from counterd.verdict.labels import COLUMNS, FILE_NAME


def training_zip(log: Reader) -> bytes:
    """A note's latest review decides. A composed note has no one value, and is left out."""
    outcomes = {review.body["about"]: review.body["outcome"] for review in log.entries(Filter(kind="review"))}
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch) / "reviewed").mkdir()
        (folder / FILE_NAME).write_text(",".join(COLUMNS) + "\n", newline="\r\n")
        for seq, outcome in outcomes.items():
            note = log.entry(seq)
            if note is None or not note.body["value"] or (planes := stored_planes(log, note, "full")) is None:
                continue
            body, (sensor,) = note.body, log.page(Filter(kind="sensor"), before=seq, limit=1)
            face, forged = "front" if body["direction"] in "AB" else "back", outcome != "overturned"
            origin = Origin.model_validate({key: sensor.body[key] for key in ("sensor", "dpi", "simulated")})
            collector = Collector(
                folder, body["currency"], body["value"], face, body["series"] or "", counterfeit=forged
            )
            collector.add_planes(turn(planes) if body["direction"] in "BD" else planes, origin)
        return Path(shutil.make_archive(str(folder), "zip", scratch, folder.name)).read_bytes()
