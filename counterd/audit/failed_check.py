"""A failed check of the log, kept beside it until a later check passes, so that every report can say so."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from counterd.audit.checkpoints import Checkpoint
from counterd.files import write_whole

FILE_NAME = "failed-check.json"


class _Stored(BaseModel):
    model_config = ConfigDict(defer_build=True, ser_json_bytes="hex", val_json_bytes="hex")


class Given(_Stored):
    """A kept checkpoint, from a person."""

    checkpoint: Checkpoint
    by: str | None = None


class FailedCheck(_Stored):
    version: Literal[1] = 1
    time: str
    problem: str
    given: Given | None = None

    @property
    def summary(self) -> str:
        when = f" on {self.time[:10]} at {self.time[11:16]}" if self.time else ""
        return f"The log FAILED its check{when}: {self.problem}."


def read_failed_check(state: Path) -> FailedCheck | None:
    try:
        return FailedCheck.model_validate_json((state / FILE_NAME).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError):
        return FailedCheck(time="", problem=f"{FILE_NAME}, which says why, cannot be read")


def keep_failed_check(state: Path, failed: FailedCheck | None) -> None:
    if failed:
        write_whole(state / FILE_NAME, failed.model_dump_json().encode())
    else:
        (state / FILE_NAME).unlink(missing_ok=True)
