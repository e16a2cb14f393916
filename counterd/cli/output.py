"""The terminal. Results go to standard output; progress, logs and errors to standard error."""

import atexit
import io
import json
import logging
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import structlog
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

# Markup is off: file names and labels are text, whatever brackets they hold.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def printable(text: object) -> str:
    """A file name must not be able to send the terminal escape sequences."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in str(text))


def say(text: object = "", style: str | None = None) -> None:
    out.print(printable(text), style=style, soft_wrap=True)


def complain(problem: object) -> None:
    err.print(f"error: {printable(problem)}", style="red", soft_wrap=True)


def json_line(**fields: Any) -> None:
    print(json.dumps(fields), flush=True)


class _QueuedStderr(io.StringIO):
    """A stalled journal or terminal must not hold up the event loop. Lines that do not fit are dropped."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: queue.Queue[str] = queue.Queue(10_000)
        threading.Thread(target=self._pass_on, daemon=True).start()
        atexit.register(self._drain)

    def write(self, text: str) -> int:
        with suppress(queue.Full):
            self._lines.put_nowait(text)
        return len(text)

    def _pass_on(self) -> None:
        while True:
            line = self._lines.get()
            with suppress(OSError):
                os.write(2, line.encode(errors="replace"))
            self._lines.task_done()

    def _drain(self) -> None:
        (waiter := threading.Thread(target=self._lines.join, daemon=True)).start()
        waiter.join(1)


def configure_logging(level: int = logging.WARNING, *, queued: bool = False) -> None:
    stream = _QueuedStderr() if queued else None
    renderer = structlog.dev.ConsoleRenderer(
        colors=False, repr_native_str=True, exception_formatter=structlog.dev.plain_traceback
    )
    structlog.configure(
        processors=[structlog.processors.add_log_level, structlog.processors.TimeStamper("iso"), renderer],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: structlog.WriteLogger(stream or sys.stderr),
    )


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """A bar for each stage on a terminal, and a line for each quarter of it elsewhere."""
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=err, disable=not err.is_terminal, redirect_stdout=out.is_terminal) as bars:
        tasks: dict[str, TaskID] = {}

        def report(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)
            if not err.is_terminal and 4 * done // total > 4 * (done - 1) // total:
                err.print(f"{stage}: {done}/{total}")

        yield report
