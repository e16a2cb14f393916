"""Each paper that a log gives, read back as its reader would."""

import csv
import html
import io
import re
from collections import Counter
from decimal import Decimal

from counterd.audit.export import csv_lines, deposit_lines
from counterd.audit.reader import Filter, read_log
from counterd.audit.receipts import day_receipt
from counterd.audit.reports import batch_report, day_report, note_report
from counterd.host.receipt import as_escpos, receipt


def table(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def summed(rows, column):
    totals = Counter()
    for row in rows:
        if row[column]:
            totals[row["currency"]] += Decimal(row[column])
    return without_zeros(totals)


def without_zeros(totals):
    return {currency: Decimal(amount) for currency, amount in totals.items() if Decimal(amount)}


def amounts_in(text):
    found = re.findall(r"(-?[0-9][0-9,.]*) ([A-Z]{3})", text)
    return without_zeros({currency: amount.replace(",", "") for amount, currency in found})


def _read(printed):
    return " ".join(re.sub(rb"\x1b[aEt].|\x1b@|\x1bd.|\x1dV.", b"", printed, flags=re.DOTALL).decode("cp437").split())


class Papers:
    def __init__(self, state):
        self.state = state

    def rows(self, **wanted):
        with read_log(self.state) as log:
            return table("".join(csv_lines(log, Filter(**wanted))))

    def deposits(self, **wanted):
        with read_log(self.state) as log:
            return table("".join(deposit_lines(log, Filter(**wanted))))

    def receipt(self, batch):
        with read_log(self.state) as log:
            return _read(receipt(log, batch, 80))

    def day_receipt(self):
        with read_log(self.state) as log:
            return _read(as_escpos(day_receipt(log, "today"), 80))

    def report(self, batch):
        with read_log(self.state) as log:
            return html.unescape(batch_report(log, batch))

    def note_report(self, seq):
        with read_log(self.state) as log:
            return html.unescape(note_report(log, seq))

    def day_report(self):
        """Of the day of the last record."""
        with read_log(self.state) as log:
            return html.unescape(day_report(log, log.entry(log.size()).time[:10]))

    def totals(self, batch):
        """By paper."""
        return {
            "receipt": amounts_in(re.search(r"Total, (.*?)(Expected|Of these|Rejected)", self.receipt(batch))[1]),
            "report": report_total(self.report(batch)),
            "csv": summed(self.rows(batch=batch), "amount"),
            "deposits": summed(self.deposits(batch=batch), "counted"),
        }


def report_total(page):
    return amounts_in(re.search(r"<tfoot>.*</tfoot>", page)[0])
