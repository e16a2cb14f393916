"""Reviewed notes as a training folder: those overturned as genuine, those confirmed as counterfeits."""

import shutil
import tempfile
from pathlib import Path

from counterd.audit.reader import Filter, Reader
from counterd.audit.rejudging import stored_planes
from counterd.imaging.channels import turned
from counterd.imaging.note_files import Origin
from counterd.ledger.records import Review
from counterd.money import amount_text
from counterd.verdict.collecting import Collector
from counterd.verdict.labels import COLUMNS, FILE_NAME


def training_zip(log: Reader) -> bytes:
    """A note's latest review decides. A composed note has no one value, and is left out."""
    reviews = [entry.record for entry in log.entries(Filter(kind=Review.kind)) if not log.voided_by(entry)]
    outcomes = {review.about: review.outcome for review in reviews if isinstance(review, Review)}
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch) / "reviewed").mkdir()
        (folder / FILE_NAME).write_text(",".join(COLUMNS) + "\n", newline="\r\n")
        for seq, outcome in outcomes.items():
            entry = log.note(seq)
            note, planes = entry.record, stored_planes(log, entry, "full")
            if note.denomination is None or note.direction is None or planes is None:
                continue
            (sensor,) = log.page(Filter(kind="sensor"), before=seq, limit=1)
            origin = Origin.model_validate(sensor.record.model_dump(include={"sensor", "dpi", "simulated"}))
            face, forged = "front" if note.direction in "AB" else "back", outcome != "overturned"
            currency, value = note.denomination
            collector = Collector(folder, currency, amount_text(value), face, note.series or "", counterfeit=forged)
            collector.add_planes(turned(planes) if note.direction in "BD" else planes, origin)
        return Path(shutil.make_archive(str(folder), "zip", scratch, folder.name)).read_bytes()
