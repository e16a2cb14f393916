"""The latest checkpoint, kept in a file beside the log, so that a log that is lost or cut short gives itself away.

It is written after each commit, so it is never ahead of a sound log. A power cut may leave it behind: no harm.
"""

import os
from pathlib import Path

from counterd.audit.checkpoints import Checkpoint, open_checkpoint

FILE_NAME = "audit.head"
SIZE = 512  # one sector, overwritten in place: that needs no room on a full disk, and cannot be torn


def read_head(state: Path) -> Checkpoint | None:
    try:
        with (state / FILE_NAME).open("rb") as file:
            return open_checkpoint(file.read(SIZE).decode().rstrip(" "))
    except (OSError, ValueError):
        return None


def write_head(state: Path, checkpoint: str, *, sync: bool) -> None:
    descriptor = os.open(state / FILE_NAME, os.O_WRONLY | os.O_CREAT, 0o640)
    try:
        os.pwrite(descriptor, checkpoint.encode().ljust(SIZE), 0)
        if sync:
            os.fsync(descriptor)
    finally:
        os.close(descriptor)
