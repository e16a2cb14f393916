"""Whole files from users, read in bounded time and memory."""

import os
import select
import stat
import time
from pathlib import Path

from counterd.errors import InputError

PIPE_SILENCE_S, PIPE_TOTAL_S = 5.0, 30.0
_CHUNK = 1 << 20


def read_bounded(path: Path, most_bytes: int, what: str) -> bytes:
    """A file, or a pipe that ends. `what` completes "too large for"."""
    try:
        found = path.stat()
        if (path.is_char_device() or path.is_block_device()) and not path.samefile(os.devnull):
            raise InputError(f"{path}: this is a device, not {what}")
        if found.st_size <= most_bytes:
            content = _from_pipe(path, most_bytes) if stat.S_ISFIFO(found.st_mode) else _from_file(path, most_bytes)
            if len(content) <= most_bytes:
                return bytes(content)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    limit = f"{most_bytes // 10**6} MB" if most_bytes >= 10**6 else f"{most_bytes // 1000} kB"
    raise InputError(f"{path}: too large for {what} (the limit is {limit})")


def _from_file(path: Path, most_bytes: int) -> bytearray:
    content = bytearray()
    with path.open("rb") as file:
        while len(content) <= most_bytes and (chunk := file.read(_CHUNK)):
            content += chunk
    return content


def _from_pipe(path: Path, most_bytes: int) -> bytearray:
    content, deadline = bytearray(), time.monotonic() + PIPE_TOTAL_S
    # A plain open would wait for a writer for ever.
    pipe = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        waiting = select.poll()
        waiting.register(pipe, select.POLLIN)
        while len(content) <= most_bytes:
            if not waiting.poll(PIPE_SILENCE_S * 1000):
                raise InputError(f"{path}: this is a pipe, and nothing came through it for {PIPE_SILENCE_S:g} s")
            if time.monotonic() > deadline:
                raise InputError(f"{path}: this is a pipe, and it did not end within {PIPE_TOTAL_S:g} s")
            if not (chunk := os.read(pipe, _CHUNK)):
                break
            content += chunk
    finally:
        os.close(pipe)
    return content
