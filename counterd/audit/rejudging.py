"""Judges a record's pictures again, with the pack that the record names."""

from dataclasses import dataclass

from counterd.arrays import Array
from counterd.audit.evidence import to_planes
from counterd.audit.reader import Reader
from counterd.errors import InputError
from counterd.ledger.records import Entry, Note
from counterd.verdict.explanation import Explanation, explain_note
from counterd.verdict.judge import Judge
from counterd.verdict.pack import unpack
from counterd.verdict.reasons import SUSPICIONS, Reason
from counterd.verdict.verdict import Verdict

# Any other reason came from the feed, the clock or the mode, which the pictures cannot show.
FROM_PICTURES = (*SUSPICIONS, Reason.UNRECOGNISED, Reason.DEFACED, Reason.DAMAGED)
_judges: dict[str, Judge] = {}


@dataclass(frozen=True)
class Rejudged:
    note: Entry[Note]
    verdict: Verdict
    explanation: Explanation

    @property
    def agrees(self) -> bool:
        reason = self.note.record.reason
        return reason not in FROM_PICTURES or self.verdict.reason == reason

    @property
    def conclusion(self) -> str:
        reason, again = self.note.record.reason, self.verdict.reason
        if reason in FROM_PICTURES:
            return f"Judged again: {'the same verdict' if self.agrees else f'ANOTHER verdict, {again or None}'}."
        pictures = again or (self.verdict.design and f"a good {self.verdict.design.name}")
        return f"The recorded cause, {reason}, does not lie in the pictures; they alone give: {pictures}."


def rejected_note(log: Reader, seq: int) -> Entry[Note]:
    entry = log.entry(seq)
    if entry is None or not isinstance(entry.record, Note) or not entry.record.rejected:
        raise InputError(f"record {seq} is not a rejected note")
    return log.note(seq)


def stored_planes(log: Reader, note: Entry[Note], name: str = "planes") -> Array | None:
    png = log.evidence(note, name)
    return to_planes(png, note.record.channels) if png else None


def rejudge(log: Reader, note: Entry[Note]) -> Rejudged | None:
    """None if the note has no pictures, or they have expired."""
    planes, pack = stored_planes(log, note), note.record.pack
    if planes is None or pack is None:
        return None
    judge = _judges.get(pack) or Judge(unpack(log.file(pack), f"the pack of record {note.seq}"))
    _judges.clear()
    _judges[pack] = judge
    judged = planes if "departure" in note.record.limits or not judge.pack.manifest.infrared else planes[:1]
    return Rejudged(note, judge.judge_planes(judged), explain_note(judge, judged))
