"""Why a deposit waits for a supervisor."""

from dataclasses import dataclass, field
from typing import Literal

from counterd.money import Amounts, totals_text

Cause = Literal[
    "difference",
    "recount_not_made",
    "recount_mixed",
    "hopper_left",
    "strays",
    "not_emptied",
    "second_pass_more",
    "second_pass_suspect",
    "restored",
    "late_veto",
    "card_hidden",
    "card_order",
    "shared_stacker",
]
_WORDS: dict[Cause, str] = {
    "recount_not_made": "It was closed in doubt: a recount was due and not made.",
    "recount_mixed": "Uncounted notes may have joined its recount.",
    "hopper_left": "It was closed with notes in the hopper, which may be missing from it.",
    "strays": "Notes left over from earlier work may have been counted in it.",
    "not_emptied": "A pocket was said to be empty while its sensor saw notes.",
    "second_pass_more": "A second pass had more notes of a value than were counted.",
    "second_pass_suspect": "A second pass found a suspect note, which may be in the total.",
    "late_veto": "A detector refused a note too late, so that note may be in the total.",
    "card_hidden": "A header card may have gone through unread, so it may hold the next deposit's notes.",
    "card_order": "Notes and header cards came out of their order, so it may lack notes or hold another's.",
    "shared_stacker": "Its last notes were in flight when a stacker came into doubt, and were told only by value.",
    "restored": "It was open in the backup that the log was restored from, so more may have been counted in it.",
}


@dataclass
class Mark:
    cause: Cause
    amounts: Amounts = field(default_factory=dict)  # by which a recount differed
    pieces: int = 0  # the same, where the amounts did not
    settled_by: int | None = None

    @property
    def text(self) -> str:
        if self.cause != "difference":
            return _WORDS[self.cause]
        return f"Its recount differs by {differing_by(self.amounts, self.pieces)}."


def differing_by(amounts: Amounts, pieces: int) -> str:
    parts = []
    if amounts:
        parts.append(totals_text(amounts, "+"))
    if pieces:
        parts.append(f"{pieces:+} {'piece' if abs(pieces) == 1 else 'pieces'}")
    return " and ".join(parts)
