"""What drivers tell the daemon, and what it tells them. Positions are ticks of the one encoder that they share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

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
class Pause:
    """Stop the running belt dead at this tick, or at once if it has passed. It replaces an earlier Pause."""

    tick: int


@dataclass(frozen=True, slots=True)
class Resume:
    """Go on after a pause, as after a Feed."""

    picking: bool
    pause_tick: int | None = None


@dataclass(frozen=True, slots=True)
class TakeReference:
    """With the belt still, have the sensor send lines: unlit, of the empty path, or of a white card."""

    kind: Literal["dark", "open", "card"]
    lines: int


@dataclass(frozen=True, slots=True)
class StreamStarted:
    stream: StreamInfo
    calibration: Calibration | None  # the sensor's own, if it has one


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
    tick: int
    hopper_empty: bool


@dataclass(frozen=True, slots=True)
class BeltPaused:
    """The notes in the path are held where they are."""

    tick: int


@dataclass(frozen=True, slots=True)
class Vetoed:
    """A detector of the board's own refuses a note."""

    tick: int  # at which the note's middle was at the line sensor
    detector: str


@dataclass(frozen=True, slots=True)
class Halted:
    """The belt stopped dead, with whatever was in the path."""

    cause: Literal["jam", "cover_opened"]


@dataclass(frozen=True, slots=True)
class HopperSensed:
    loaded: bool


@dataclass(frozen=True, slots=True)
class PocketEmptied:
    pocket: str


DeviceName = Literal["sensor", "board", "host", "control"]


@dataclass(frozen=True, slots=True)
class Connected:
    device: DeviceName


@dataclass(frozen=True, slots=True)
class Disconnected:
    device: DeviceName
    cause: str


Command = Steer | Feed | Pause | Resume | TakeReference
BoardEvent = (
    BeltAt | PocketSeen | SteerRefused | BeltStopped | BeltPaused | Vetoed | Halted | HopperSensed | PocketEmptied
)
DeviceEvent = BoardEvent | Connected | Disconnected
Event = StreamStarted | LineBlock | DeviceEvent
Deliver = Callable[[Event], None]


class Device(Protocol):
    async def run(self, deliver: Deliver) -> None:
        """Deliver events on the event loop until cancelled."""


class Board(Device, Protocol):
    def send(self, command: Command) -> None:
        """Must not block."""

    def tick_now(self) -> int:
        """Where the belt is at this moment, as well as can be known."""
