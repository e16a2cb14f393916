"""The count as it happens, in the terminal."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy

from rich.console import Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from counterd.cli.count import describe_note, value_table
from counterd.cli.output import out, say
from counterd.ledger.records import Entry, Fault, Note, Record
from counterd.ledger.tally import Tally
from counterd.money import totals_text


class LiveView:
    """Draws from a thread of its own, so that a paused terminal cannot make a verdict late."""

    def __init__(self, title: str) -> None:
        self.tally = Tally()
        self._title = title
        self._lock = threading.Lock()
        self._recent: deque[Text] = deque(maxlen=7)
        self._troubles: deque[Text] = deque(maxlen=4)

    def on_entry(self, entry: Entry[Record]) -> None:
        record = entry.record
        with self._lock:
            if record.batch:
                self.tally.apply(record)
            if isinstance(record, Note):
                lines = self._troubles if record.rejected else self._recent
                lines.append(Text(f"{self.tally.counted + self.tally.rejected:>6}  {describe_note(record)}"))
            elif isinstance(record, Fault):
                self._troubles.append(Text(f" fault  {record.name}: {record.advice}", "red"))

    @contextmanager
    def shown(self) -> Iterator[None]:
        if out.is_terminal:
            with Live(get_renderable=self._panel, console=out, refresh_per_second=5, transient=True):
                yield
            return
        done = threading.Event()

        def report() -> None:
            say(self._title)
            shown = None
            while not done.wait(1):
                if (headline := self._headline(self._snapshot()[0])) != shown:
                    say(shown := headline)

        reporter = threading.Thread(target=report, daemon=True)
        reporter.start()
        try:
            yield
        finally:
            done.set()
            reporter.join()

    def _snapshot(self) -> tuple[Tally, list[Text], list[Text]]:
        with self._lock:
            return deepcopy(self.tally), list(self._recent), list(self._troubles)

    @staticmethod
    def _headline(tally: Tally) -> str:
        return f"{totals_text(tally.totals)}   {tally.counted:,} counted   {tally.rejected:,} rejected"

    def _panel(self) -> RenderableType:
        tally, recent, troubles = self._snapshot()
        columns = Table.grid(padding=(0, 6))
        columns.add_row(value_table(tally), Group(Text("  Last counted", "bold"), *recent))
        body = Group(
            Text(self._headline(tally), "bold green"), "", columns, "", Text("Last rejected", "bold"), *troubles
        )
        return Panel(body, title=Text(self._title), subtitle="Ctrl-C stops the feed and closes the batch")
