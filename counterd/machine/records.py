"""What the machine writes down. The books are derived from these records and from nothing else."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:  # reading a log needs no OpenCV
    from counterd.arrays import Array
    from counterd.imaging.scan import Scan


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True, slots=True)
class Record:
    kind: str
    body: dict[str, Any]  # JSON values only
    scan: "Scan | None" = None  # a rejected note's evidence
    files: list[bytes] = field(default_factory=list)  # packs, calibrations and configurations that the body names
    pictures: "dict[str, Array]" = field(default_factory=dict)  # more evidence: grey [part, y, x], by name

    @classmethod
    def naming(cls, kind: str, body: dict[str, Any], files: dict[str, bytes] | None) -> "Record":
        if not files:
            return cls(kind, body)
        hashes = {name: digest(content) for name, content in files.items()}
        return cls(kind, body | {"files": hashes}, files=list(files.values()))


@dataclass(frozen=True, slots=True)
class Entry:
    """A record that is on disk."""

    seq: int
    time: str
    kind: str
    body: dict[str, Any]

    def flat(self) -> dict[str, Any]:
        return {"seq": self.seq, "time": self.time, "kind": self.kind, **self.body}


class Journal(Protocol):
    async def run(
        self, on_disk: Callable[[list[Entry]], None], on_condition: Callable[[str, str | None], None]
    ) -> None:
        """Write until cancelled, calling back on the event loop. A condition is a fault's name and its cause."""

    def append(self, record: Record) -> None:
        """Must not block."""

    async def synced(self) -> None:
        """Until every record appended so far is on disk."""
