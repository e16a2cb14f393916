"""The terminal. Results go to standard output; progress, logs and errors to standard error."""

import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import structlog
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from counterd.errors import InputError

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


def configure_logging(level: int = logging.WARNING) -> None:
    renderer = structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback)
    structlog.configure(
        processors=[structlog.processors.add_log_level, structlog.processors.TimeStamper("iso"), renderer],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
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


def check_writable(path: Path) -> None:
    """Before long work, so that it is not lost at the end."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path}: " + ("this is a folder; name a file" if path.is_dir() else "no such folder"))


def write_whole(path: Path, content: bytes) -> None:
    """An earlier file of that name stays until the new one is complete."""
    check_writable(path)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)
