"""What the machine writes down. The books are derived from these records and from nothing else."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from counterd.imaging.scanner import Scan
from counterd.machine.tracker import Passage
from counterd.money import amount_text
from counterd.verdict.judge import Verdict
from counterd.verdict.reasons import Reason


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True, slots=True)
class Record:
    kind: str
    body: dict[str, Any]  # JSON values only
    scan: Scan | None = None  # a rejected note's evidence
    files: list[bytes] = field(default_factory=list)  # packs, calibrations and configurations that the body names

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


def category(verdict: Verdict) -> str | None:
    """Of decision ECB/2010/14. Fitness is not measured, so 4 is not divided; what was not authenticated has none."""
    if verdict.authenticity in ("suspect", "counterfeit"):
        return "2"
    if verdict.authenticity == "genuine":
        return "4"
    if verdict.reason is Reason.DAMAGED:
        return "3"
    return "1" if verdict.reason and not verdict.design else None


def note_body(passage: Passage) -> dict[str, Any]:
    verdict, design, scan = passage.verdict, passage.verdict.design, passage.scan
    measured = scan.outline if scan and scan.stream.to_scale else None
    return {
        "counted": verdict.reason is None,
        "currency": design.currency if design else None,
        "value": amount_text(design.value) if design else None,
        "series": design.series or None if design else None,
        "direction": verdict.direction,
        "authenticity": verdict.authenticity,
        "category": category(verdict),
        "fitness": "unchecked",
        "serial": None,
        "pocket": passage.landed,
        "reason": verdict.reason.value if verdict.reason else None,
        "detail": verdict.detail,
        "size_mm": [round(measured.length_mm, 1), round(measured.width_mm, 1)] if measured else None,
        "scores": {name: round(score, 4) for name, score in verdict.scores.items() if math.isfinite(score)},
        "tick": passage.lead_tick,
        "latency_ms": None if passage.latency_ms is None else round(passage.latency_ms, 3),
    }
