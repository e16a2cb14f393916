"""Sends a job to an ESC/POS printer, and finds out in bounded time what became of it."""

import errno
import fcntl
import os
import select
import sys
import termios
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import serial

from counterd.errors import InputError
from counterd.machine.ports import describe

ASK_STATE, ASK_PAPER = b"\x10\x04\x01", b"\x10\x04\x04"
FIXED_BITS, FIXED_VALUE = 0x93, 0x12  # of every status byte
OFFLINE, PAPER_LOW, PAPER_OUT = 0x08, 0x0C, 0x60
ANSWER_S = 1.0
PRINTING_S = 2.0
STALL_S = 5.0
LONGEST_S = 90.0
POLL_S = 0.01
NO_PAPER = "the printer has no paper"


@dataclass(frozen=True)
class Delivery:
    printed: bool  # False if it was only sent
    message: str


ONLY_SENT = Delivery(False, "Receipt sent. The printer does not report whether it printed.")


class PartlyPrintedError(InputError):
    """Some of the receipt, or all, may have come out."""


class _TroubleError(Exception):
    pass


def send_to_printer(device: Path, content: bytes, baud: int | None = None) -> Delivery:
    """Raises InputError, with the cause, if the receipt did not come out or may not have come out whole."""
    begun = False
    try:
        with _opened(device, baud) as descriptor:
            reports = device.is_char_device() and _paper_if_ready(descriptor) is not None
            begun = True
            _write(descriptor, content)
            return _confirm(descriptor) if reports else ONLY_SENT
    except _TroubleError as trouble:
        cause = str(trouble)
    except OSError as error:
        if error.errno == errno.ENOSPC and device.is_char_device():  # as the kernel's USB driver says it
            cause = NO_PAPER
        else:
            cause = f"the printer at {device} does not answer ({describe(error)})"
    except (termios.error, ValueError) as error:
        cause = f"the printer's line at {device} cannot be set up ({error.args[-1]})"
    if begun:
        raise PartlyPrintedError(f"{cause}; the receipt may be incomplete")
    raise InputError(f"{cause}; nothing was printed")


@contextmanager
def _opened(device: Path, baud: int | None) -> Iterator[int]:
    with ExitStack() as stack:
        if baud:
            descriptor = stack.enter_context(serial.Serial(str(device), baud, exclusive=True)).fileno()
        else:
            access = os.O_RDWR if device.is_char_device() and os.access(device, os.R_OK) else os.O_WRONLY
            descriptor = os.open(device, access | os.O_APPEND | os.O_NOCTTY | os.O_NONBLOCK)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.isatty(descriptor):
                stack.enter_context(_passing_bytes(descriptor))
        yield descriptor


@contextmanager
def _passing_bytes(line: int) -> Iterator[None]:
    """A terminal would alter pictures and hold answers back. Its speed and flow control stay as they were set."""
    before = termios.tcgetattr(line)
    input_flags, _, control_flags, _, *speeds, _ = before
    characters = list(before[-1])
    characters[termios.VMIN], characters[termios.VTIME] = 1, 0
    termios.tcsetattr(line, termios.TCSANOW, [input_flags & termios.IXON, 0, control_flags, 0, *speeds, characters])
    try:
        yield
    finally:
        with suppress(termios.error):  # it has been unplugged
            termios.tcsetattr(line, termios.TCSANOW, before)


def _confirm(descriptor: int) -> Delivery:
    # A printer answers ahead of what it has yet to print, so paper that runs out shows only later.
    time.sleep(PRINTING_S)
    paper = _paper_if_ready(descriptor)
    if paper is None:
        raise _TroubleError("the printer has stopped answering")
    return Delivery(True, "Receipt printed. The paper is running low." if paper & PAPER_LOW else "Receipt printed.")


def _paper_if_ready(descriptor: int) -> int | None:
    """The paper's status bits, or None from a printer that reports nothing."""
    state, paper = _ask(descriptor, ASK_STATE), _ask(descriptor, ASK_PAPER)
    if paper is not None and paper & PAPER_OUT:
        raise _TroubleError(NO_PAPER)
    if state is not None and state & OFFLINE:
        raise _TroubleError("the printer is offline, so check its cover, paper and cutter")
    if state is not None and paper is None:  # it has no paper sensor
        return 0
    return paper


def _ask(descriptor: int, question: bytes) -> int | None:
    _read(descriptor)  # answers that came too late for an earlier question
    _write(descriptor, question)
    deadline_s = time.monotonic() + ANSWER_S
    while time.monotonic() < deadline_s:
        for byte in _read(descriptor):
            if byte & FIXED_BITS == FIXED_VALUE:
                return byte
        time.sleep(POLL_S)
    return None


def _read(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, 4096)
    except OSError:  # nothing has come, or the line is one-way
        return b""


def _write(descriptor: int, content: bytes) -> None:
    """Until it has all left this computer: closing would discard the rest, or wait for it."""
    rest, least_left = memoryview(content), len(content)
    started_s = moved_s = time.monotonic()
    writable = select.poll()
    writable.register(descriptor, select.POLLOUT)
    while True:
        if rest:
            with suppress(BlockingIOError):
                rest = rest[os.write(descriptor, rest) :]
        left, now_s = len(rest) + _queued(descriptor), time.monotonic()
        if not left and writable.poll(0):
            return
        if left < least_left:
            least_left, moved_s = left, now_s
        if now_s - moved_s > STALL_S or now_s - started_s > LONGEST_S:
            if os.isatty(descriptor):
                termios.tcflush(descriptor, termios.TCOFLUSH)
            raise _TroubleError("the printer has stopped taking data, so check its paper, cover and cable")
        time.sleep(POLL_S)


def _queued(descriptor: int) -> int:
    if not os.isatty(descriptor):
        return 0
    return int.from_bytes(fcntl.ioctl(descriptor, termios.TIOCOUTQ, bytes(4)), sys.byteorder)
