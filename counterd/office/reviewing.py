"""A finding that is made at the office goes to the machine, which records it in its own log."""

from counterd.ledger import records
from counterd.machine.commands.findings import Review
from counterd.office import orders
from counterd.office.held_log import HeldLog
from counterd.office.parcels import Order


def send_finding(held: HeldLog, finding: Review, by: str) -> str:
    """Returns what to tell the person. Raises QuestionError as the machine's own command would."""
    finding.of(held.entry(finding.record))
    standing = [entry.record for entry in held.reviews(finding.record)]
    for sent in orders.about(held.db, "review", finding.record):
        if sent.log == held.log.id and sent.answered is None:
            order = Order.model_validate_json(sent.content)
            standing.append(records.Review(operator=order.by, about=finding.record, **order.arguments))
    if not (standing and finding.repeats(standing[-1], by)):
        arguments = finding.model_dump(exclude={"ask"})
        orders.give(held.db, held.log, subject=finding.record, what="review", by=by, arguments=arguments)
    if held.log.credential is None:
        return f"The office keeps this finding. It has no link to {held.log.name}, so that log lacks it."
    return f"The finding is on its way to {held.log.name}, which records it when its feed rests."
