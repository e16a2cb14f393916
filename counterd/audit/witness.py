"""The checkpoint that a machine's office has confirmed."""

from pathlib import Path

from counterd.audit.checkpoints import Checkpoint, read_checkpoint

WITNESSED = Path("office", "witnessed.txt")


def office_checkpoint(state: Path) -> Checkpoint | None:
    return read_checkpoint(state / WITNESSED) if (state / WITNESSED).is_file() else None
