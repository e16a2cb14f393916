"""Judges a record's pictures again, with the pack that the record names."""

from dataclasses import dataclass
from functools import cached_property

from counterd.arrays import Array
from counterd.audit.evidence import named_planes
from counterd.audit.log_view import LogView
from counterd.audit.recent import Recent
from counterd.errors import InputError
from counterd.imaging.channels import PathFace, Planes, face_of, turned, view_of
from counterd.imaging.lines import MM_PER_INCH
from counterd.imaging.note_files import UNSCALED_LENGTH_MM
from counterd.ledger.records import Entry, Note
from counterd.verdict.explanation import Explanation, explain_note
from counterd.verdict.fine_print import LEAST_DPI
from counterd.verdict.jury import Jury
from counterd.verdict.manifest import Alterations, PrintLimits
from counterd.verdict.pack_set import unpack_set
from counterd.verdict.reasons import SUSPICIONS, Reason
from counterd.verdict.verdict import Verdict

# Any other reason came from the feed, the clock or the mode, which the pictures cannot show.
FROM_PICTURES = (*SUSPICIONS, Reason.UNRECOGNISED, Reason.DEFACED, Reason.DAMAGED, Reason.FACES_DIFFER)
_juries: dict[str, Jury] = {}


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
        if self.note.record.authenticity == "genuine" and reason != Reason.VETOED:
            # The first judging excused measured damage, which the pictures alone cannot.
            return f"It was found genuine. The recorded cause, {reason}, is no doubt of its print or paper."
        pictures = again or (self.verdict.design and f"a good {self.verdict.design.name}")
        return f"The recorded cause, {reason}, does not lie in the pictures; they alone give: {pictures}."

    def turn_upright(self, planes: Planes) -> Planes:
        """A finding's left and right are those of the upright face."""
        upside_down = {face for face, direction in self.verdict.directions.items() if direction in "BD"}
        return planes | turned({name: plane for name, plane in planes.items() if face_of(name) in upside_down})

    @cached_property
    def upright(self) -> Explanation:
        def of_the_upper_face(maps: dict[str, Array]) -> dict[str, Array]:
            return {head: self.turn_upright({"vis": heat})["vis"] for head, heat in maps.items()}

        lying = self.explanation
        return Explanation(
            self.turn_upright(lying.planes),
            of_the_upper_face(lying.grad_cam),
            of_the_upper_face(lying.pgrad_cam),
            self.turn_upright(lying.departure),
            self.turn_upright(lying.reference),
        )


@dataclass(frozen=True)
class _FullSize:
    planes: Planes
    length_mm: float

    def sharp_picture(self, face: PathFace) -> Array:
        return view_of(self.planes, face)["vis"]

    def dpi_of(self, face: PathFace) -> float:
        # The record shows that the sensor was sharp enough, whatever its rounded length says.
        return max(self.sharp_picture(face).shape[1] * MM_PER_INCH / self.length_mm, LEAST_DPI)


def rejected_note(log: LogView, seq: int) -> Entry[Note]:
    entry = log.entry(seq)
    if entry is None or not isinstance(entry.record, Note) or not entry.record.rejected:
        raise InputError(f"record {seq} is not a rejected note")
    return log.note(seq)


def stored_planes(log: LogView, note: Entry[Note], name: str = "planes") -> Planes | None:
    return named_planes(note.record, name, lambda picture: log.evidence(note, picture))


_judged: Recent[Rejudged | None] = Recent(8)


def rejudge_once(log: LogView, note: Entry[Note]) -> Rejudged | None:
    """For a server, whose threads ask for one note's pictures together. One note is judged at a time."""
    if not note.record.rejected:
        return None
    return _judged.get((log.identity.public_key, note.seq, note.time), lambda: rejudge(log, note))


def rejudge(log: LogView, note: Entry[Note]) -> Rejudged | None:
    """None if the note has no pictures, or they have expired."""
    planes, pack = stored_planes(log, note), note.record.pack
    if planes is None or pack is None:
        return None
    jury = _juries.get(pack) or Jury(unpack_set(log.file(pack), f"the pack of record {note.seq}"))
    _juries.clear()
    _juries[pack] = jury
    # The record has the limits of the other checks only if the pack knew the sensor.
    trusted = not note.record.limits.keys() <= {*PrintLimits.model_fields, *Alterations.model_fields}
    measured = any(name.startswith("fine_print") for name in note.record.scores)
    full = stored_planes(log, note, "full") if measured else None
    sharp = _FullSize(full, (note.record.size_mm or [UNSCALED_LENGTH_MM])[0]) if full else None
    judge, verdict = jury.judge_planes(planes, lambda _: trusted, sharp=sharp)
    return Rejudged(note, verdict, explain_note(judge, planes, trusted=trusted, sharp=sharp))
