"""A receipt for an ESC/POS printer."""

from counterd.audit.log_view import LogView
from counterd.audit.receipts import Receipt, batch_receipt
from counterd.host.slip import Slip


def as_escpos(content: Receipt, columns: int) -> bytes:
    slip = Slip(content.title, columns)
    for row in content.rows:
        if row is None:
            slip.rule()
        else:
            slip.row(row.left, row.right, bold=row.bold)
    return slip.cut()


def receipt(log: LogView, batch: int, columns: int = 42) -> bytes:
    return as_escpos(batch_receipt(log, batch), columns)
