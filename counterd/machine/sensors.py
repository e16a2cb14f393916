"""Several sensors as one, each as it is mounted."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pydantic import ValidationError

from counterd.errors import first_problem
from counterd.imaging.lines import Bank, Calibration, LineBlock, StreamInfo
from counterd.machine.interfaces import Connected, Deliver, Device, Disconnected, Event, StreamStarted
from counterd.settings import Mounting


class SensorSet:
    """Its stream has the banks of each sensor in turn. It is connected only while all of them are."""

    def __init__(self, members: Sequence[tuple[Device, Mounting]]) -> None:
        self._members = members
        self._started: dict[int, StreamStarted] = {}
        self._connected: set[int] = set()
        self._first_banks: list[int] | None = None  # of each sensor, while their descriptions fit together

    @property
    def discards(self) -> dict[str, int]:
        """By cause, from the drivers that count them."""
        counts = Counter[str]()
        for number, (sensor, _) in enumerate(self._members):
            counts.update({self._named(number, cause): x for cause, x in getattr(sensor, "discards", {}).items()})
        return dict(counts)

    async def run(self, deliver: Deliver) -> None:
        await asyncio.gather(
            *(sensor.run(partial(self._pass_on, deliver, number)) for number, (sensor, _) in enumerate(self._members))
        )

    def _pass_on(self, deliver: Deliver, number: int, event: Event) -> None:
        if isinstance(event, LineBlock):
            if self._first_banks:
                deliver(replace(event, bank=event.bank + self._first_banks[number]) if number else event)
        elif isinstance(event, StreamStarted):
            self._started[number], self._first_banks = event, None
            self._describe(deliver)
        elif isinstance(event, Connected):
            self._connected.add(number)
            if self._first_banks and len(self._connected) == len(self._members):
                deliver(event)
        elif isinstance(event, Disconnected):
            self._connected.discard(number)
            deliver(Disconnected("sensor", self._named(number, event.cause)))

    def _describe(self, deliver: Deliver) -> None:
        if len(self._started) < len(self._members):
            return
        parts = [self._started[number] for number in range(len(self._members))]
        try:
            joined = _joined(parts, [mounting for _, mounting in self._members])
        except ValueError as error:
            cause = first_problem(error) if isinstance(error, ValidationError) else str(error)
            deliver(Disconnected("sensor", f"the sensors do not fit together: {cause}. Check each one's mounting"))
            return
        self._first_banks = [sum(len(part.stream.banks) for part in parts[:number]) for number in range(len(parts))]
        deliver(joined)
        if len(self._connected) == len(self._members):
            deliver(Connected("sensor"))

    def _named(self, number: int, text: str) -> str:
        return f"sensor {number + 1}: {text}" if len(self._members) > 1 else text


def _joined(parts: Sequence[StreamStarted], mountings: Sequence[Mounting]) -> StreamStarted:
    streams = [part.stream for part in parts]
    if len({stream.ticks_per_mm for stream in streams}) > 1:
        raise ValueError("they must share one encoder, and give different ticks in a metre")
    models = dict.fromkeys(stream.sensor for stream in streams)
    stream = StreamInfo(
        sensor=None if None in models else " + ".join(map(str, models)),
        banks=tuple(_mounted(bank, how) for own, how in zip(streams, mountings, strict=True) for bank in own.banks),
        ticks_per_mm=streams[0].ticks_per_mm,
        simulated=any(stream.simulated for stream in streams),
        to_scale=all(stream.to_scale for stream in streams),
    )
    own = [part.calibration for part in parts if part.calibration]
    levels = Calibration([line for x in own for line in x.dark], [line for x in own for line in x.white])
    return StreamStarted(stream, levels if len(own) == len(parts) else None)


def _mounted(bank: Bank, mounting: Mounting) -> Bank:
    return bank.changed(
        face=mounting.face or bank.face,
        place_mm=bank.place_mm + mounting.place_mm,
        offset_mm=bank.offset_mm + mounting.offset_mm,
        reversed_pixels=bank.reversed_pixels != mounting.reversed_pixels,
    )
