"""A bench whose records can be dated back."""

from contextlib import contextmanager
from datetime import date, timedelta
from unittest import mock

from counterd.audit.summaries import today
from counterd.machine import clerk
from counterd.machine.commands import Caller

OLGA, BEN = Caller("operator", "panel", "olga"), Caller("operator", "panel", "ben")
SAM, ABE = Caller("supervisor", "panel", "sam"), Caller("auditor", "panel", "abe")


def day_before(days=1):
    return (date.fromisoformat(today()) - timedelta(days=days)).isoformat()


@contextmanager
def days_ago(days=1):
    true_time = clerk.local_time
    with mock.patch.object(clerk, "local_time", lambda unix_s: true_time(unix_s - days * 86400)):
        yield


def deposit(bench, caller, reference, expected, *pile, close=True):
    bench.command("open", caller, reference=reference, expected=expected)
    bench.load(*pile).command("start", caller)
    bench.run_out()
    if close:
        bench.take("reject")
        bench.command("close", caller)
        bench.take("s0")
