"""What drivers tell the daemon, and what it tells them. Positions are ticks of the one encoder that they share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from counterd.imaging.lines import Calibration, LineBlock, StreamInfo


@dataclass(frozen=True, slots=True)
class Steer:
    """Hold a pocket's gate open over a stretch of belt. Steering the note to the resting pocket takes that back."""

    note: int
    pocket: str
    open_tick: int
    close_tick: int


@dataclass(frozen=True, slots=True)
class Feed:
    """Off stops the picker only: the belt runs until the path is empty, and then the board reports BeltStopped."""

    on: bool


@dataclass(frozen=True, slots=True)
class StreamStarted:
    stream: StreamInfo
    calibration: Calibration


@dataclass(frozen=True, slots=True)
class BeltAt:
    """Every pocket sighting up to this tick has been reported."""

    tick: int


@dataclass(frozen=True, slots=True)
class PocketSeen:
    pocket: str
    tick: int  # of the leading edge


@dataclass(frozen=True, slots=True)
class SteerRefused:
    note: int
    pocket: str


@dataclass(frozen=True, slots=True)
class BeltStopped:
    hopper_empty: bool


@dataclass(frozen=True, slots=True)
class Jammed:
    """The belt stopped dead, with whatever was in the path."""


Command = Steer | Feed
BoardEvent = BeltAt | PocketSeen | SteerRefused | BeltStopped | Jammed
Event = StreamStarted | LineBlock | BoardEvent
Deliver = Callable[[Event], None]


class Device(Protocol):
    async def run(self, deliver: Deliver) -> None:
        """Deliver events on the event loop until cancelled."""


class Board(Device, Protocol):
    def send(self, command: Command) -> None:
        """Must not block."""

    def tick_now(self) -> int:
        """Where the belt is at this moment, as well as can be known."""
