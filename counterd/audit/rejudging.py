"""Judges a record's pictures again, with the pack that the record names."""

from dataclasses import dataclass

from counterd.arrays import Array
from counterd.audit.evidence import to_planes
from counterd.audit.reader import Reader
from counterd.errors import InputError
from counterd.machine.records import Entry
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
    note: Entry
    verdict: Verdict
    explanation: Explanation

    @property
    def agrees(self) -> bool:
        reason = self.note.body["reason"]
        return reason not in FROM_PICTURES or self.verdict.reason == reason

    @property
    def conclusion(self) -> str:
        reason, again = self.note.body["reason"], self.verdict.reason
        if reason in FROM_PICTURES:
            return f"Judged again: {'the same verdict' if self.agrees else f'ANOTHER verdict, {again or None}'}."
        pictures = again or (self.verdict.design and f"a good {self.verdict.design.name}")
        return f"The recorded cause, {reason}, does not lie in the pictures; they alone give: {pictures}."


def rejected_note(log: Reader, seq: int) -> Entry:
    note = log.entry(seq)
    if note is None or note.kind != "note" or note.body["counted"]:
        raise InputError(f"record {seq} is not a rejected note")
    return note


def stored_planes(log: Reader, note: Entry, name: str = "planes") -> Array | None:
    png = log.evidence(note, name)
    return to_planes(png, note.body["channels"]) if png else None


def rejudge(log: Reader, note: Entry) -> Rejudged | None:
    """None if the note has no pictures, or they have expired."""
    planes, pack = stored_planes(log, note), note.body["pack"]
    if planes is None:
        return None
    judge = _judges.get(pack) or Judge(unpack(log.file(pack), f"the pack of record {note.seq}"))
    _judges.clear()
    _judges[pack] = judge
    judged = planes if "departure" in note.body["limits"] or not judge.pack.manifest.infrared else planes[:1]
    return Rejudged(note, judge.judge_planes(judged), explain_note(judge, judged))
