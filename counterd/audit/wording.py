"""Records and states in the words of reports, receipts and pages."""

from datetime import datetime

from counterd.ledger import records
from counterd.ledger.deposit import Deposit, State
from counterd.ledger.marks import Mark, differing_by
from counterd.ledger.tally import Tally, voided_by
from counterd.machine.advice import counted_as
from counterd.money import totals_text

CATEGORIES = {
    "1": "1: not recognised as a note",
    "2": "2: suspected counterfeit",
    "3": "3: not clearly authenticated",
    "4": "4: genuine",
    "4a": "4a: genuine and fit",
    "4b": "4b: genuine and unfit",
}
STATES = {
    State.OPEN: "open",
    State.RECOUNT_DUE: "recount due",
    State.RECOUNTING: "recounting",
    State.WAITING: "waiting for a supervisor",
    State.CLOSED: "closed",
}
_REOPENED = {
    "card": "as its header card came back with its rejects",
    "jam": "for its notes that were in the path at a stop",
    "operator": "as the operator said that the next notes were its own",
    "entry": "to key in a reject",
}
_UNCLAIMED = {
    "unreadable_card": "a header card could not be read",
    "misfeed": "a misfeed may have hidden a header card",
    "too_many": "more notes came than the deposit had rejects",
    "no_card": "they came without a header card",
}


def local_time(text: str | None) -> str:
    return datetime.fromisoformat(text).isoformat(" ", "seconds") if text else ""


def describe_event(record: records.Record) -> str:
    match record:
        case records.BatchOpened():
            return "Opened by its header card" if record.card else "Opened"
        case records.Reopened():
            return f"Opened again, {_REOPENED[record.why]}"
        case records.Unclaimed():
            detail = f" ({record.detail})" if record.detail else ""
            return f"The feed stopped to ask whose the next notes were: {_UNCLAIMED[record.why]}{detail}"
        case records.Described():
            named = f"Named {record.reference}" if record.reference else "No reference"
            return f"{named}, with {totals_text(record.expected) if record.expected else 'no amount'} expected"
        case records.BatchClosed(totals=totals):
            held = totals_text(totals) if totals else plural(record.counted, "piece")
            return f"Closed by the next header card, with {held}" if record.by_card else f"Closed with {held}"
        case records.DayClosed():
            held = f"{totals_text(record.totals)} in {plural(record.deposits, 'deposit')}"
            return f"The day {record.day} closed with {held}. {record.comment}"
        case records.Fault():
            return f"Fault {record.name}. {record.advice}"
        case records.RecountStarted():
            return f"Recount begun; it voids {counted_as(voided_by(record))}"
        case records.RecountFinished(before=before, after=after):
            figures = (
                f"{totals_text(x.totals)} in {x.counted}" if x.totals else f"{x.counted} pieces"
                for x in (before, after)
            )
            return "Recount finished: {} before, {} after".format(*figures)
        case records.Marked():
            return f"Marked for a supervisor. {Mark(record.cause).text}"
        case records.Settled():
            by = differing_by(record.difference, record.pieces)
            credited = f" The host is credited with {len(record.credits)} more notes." if record.credits else ""
            return f"{f'Difference of {by} settled' if by else 'Settled'}: {record.comment}{credited}"
        case records.Manual(tray=str(kind)):
            return f"{record.count} x {record.denomination} {kind} from the tray, not authenticated"
        case records.Manual():
            unknown = ", a value that the pack lacks" if record.outside_pack else ""
            return f"{record.count} x {record.denomination} keyed in{unknown}, not authenticated"
        case records.Adjustment():
            return f"Adjusted by {totals_text({record.currency: record.amount})}: {record.comment}"
        case records.Voided():
            return f"Record {record.about} voided. {record.comment}"
        case records.SecondPass():
            return "A second pass begun, which adds nothing" if record.on else "The notes that follow are new ones"
        case records.Review():
            return f"Record {record.about} {record.outcome.replace('_', ' ')}. {record.comment}"
        case records.CreditsInDoubt():
            whose = f"of the host's customer {record.customer} " if record.customer else ""
            return f"{len(record.credits)} credits {whose}may not have reached the host ({record.cause})"
        case records.CreditsReconciled():
            return f"{len(record.credits)} credits in doubt reconciled: {record.outcome}"
        case records.SerialCorrected():
            watched = f", which is {record.watched} of the watch list" if record.watched else ""
            return f"Serial of record {record.note} corrected from {record.read} to {record.serial}{watched}"
        case records.Restored():
            return "The log was restored from a backup; what came between is lost"
        case records.ClockStep():
            return f"The clock was stepped by {record.seconds} s"
        case records.PackLoaded():
            return f"Pack {record.name} loaded"
    return record.kind


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def pieces_text(tally: Tally) -> str:
    return plural(tally.counted, "piece" if tally.manual or tally.pieces else "note")


def name_of(deposit: Deposit) -> str:
    return f"Batch {deposit.batch} ({deposit.reference})" if deposit.reference else f"Batch {deposit.batch}"


def remarks_on(deposit: Deposit) -> list[str]:
    """What its customer should know beside the total. It must have been folded with its notes."""
    remarks = []
    if deposit.awaits_rejects:
        remarks.append(f"Not in the total, and may still be added: {plural(deposit.awaits_rejects, 'rejected note')}.")
    if deposit.closed and deposit.rejects_left:
        remarks.append(f"Closed with {plural(deposit.rejects_left, 'rejected note')} still in the pocket.")
    if earlier := deposit.superseded:
        remarks.append(f"Replaces any receipt of {local_time(earlier.time)}, which said {totals_text(earlier.totals)}.")
    return remarks


def why_unfinished(deposit: Deposit) -> str:
    """It goes on from the deposit's name."""
    causes = []
    if deposit.in_recount and deposit.in_doubt:
        causes.append(f"is in doubt: a recount of {' and '.join(deposit.in_doubt)} is due")
    elif deposit.in_recount:
        causes.append("is being recounted")
    elif deposit.is_open:
        causes.append("is still open")
    if deposit.marks:
        causes.append("waits for a supervisor")
    return " ".join([f"{', and '.join(causes)}.", *(mark.text for mark in deposit.marks)])
