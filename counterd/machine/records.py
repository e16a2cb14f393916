"""What the machine writes down. The books are derived from these records and from nothing else."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from counterd.arrays import Array
from counterd.machine.tracker import Passage
from counterd.money import amount_text


@dataclass(frozen=True, slots=True)
class Record:
    kind: str
    body: dict[str, Any]  # JSON values only
    planes: Array | None = None  # a rejected note's pictures


@dataclass(frozen=True, slots=True)
class Entry:
    """A record that is on disk."""

    seq: int
    time: str
    kind: str
    body: dict[str, Any]


class Journal(Protocol):
    async def run(self, on_disk: Callable[[list[Entry]], None], on_trouble: Callable[[str], None]) -> None:
        """Write until cancelled, calling back on the event loop."""

    def append(self, record: Record) -> None:
        """Must not block."""

    async def drained(self) -> None: ...


def note_body(passage: Passage) -> dict[str, Any]:
    verdict, design = passage.verdict, passage.verdict.design
    return {
        "counted": verdict.reason is None,
        "currency": design.currency if design else None,
        "value": amount_text(design.value) if design else None,
        "series": design.series or None if design else None,
        "direction": verdict.direction,
        "authenticity": verdict.authenticity,
        "fitness": "unchecked",
        "serial": None,
        "pocket": passage.landed,
        "reason": verdict.reason.value if verdict.reason else None,
        "detail": verdict.detail,
        "size_mm": [round(side, 1) for side in passage.size_mm] if passage.size_mm else None,
        "scores": {name: round(score, 4) for name, score in verdict.scores.items() if score == score},
        "tick": passage.lead_tick,
        "latency_ms": None if passage.latency_ms is None else round(passage.latency_ms, 3),
    }
