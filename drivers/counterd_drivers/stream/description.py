"""The line format's description of a sensor. Version 1 has one bank of the paper's lights; 2 has any."""

import struct
from itertools import accumulate, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from counterd.imaging.channels import KINDS, PAPER_LIGHTS, PATH_FACES
from counterd.imaging.lines import Bank, Calibration, StreamInfo, plain_bank
from counterd.machine.interfaces import StreamStarted

SIMULATED, UNSCALED = 1, 2
REVERSED = 1
LEAST_TICKS, MOST_TICKS = 4000, 10_000_000  # in a metre
LEAST_SPAN = 4  # grey levels
MOST_CHANNELS = 2 * len(KINDS)
_PLAIN = struct.Struct("<BBHHxxI32s")
_NAMED = struct.Struct("<BBxxI128s")
_CHANNEL = struct.Struct("<BBBBHxxIIIi")
_FIELDS = {"dpi_across": "dpi across", "dpi_along": "dpi along", "place_mm": "place", "offset_mm": "offset"}


class _Channel(NamedTuple):
    kind: int
    face: int
    bank: int
    flags: int
    pixels: int
    across: int  # these four in thousandths
    along: int
    place: int
    offset: int


def encode_description(started: StreamStarted) -> tuple[int, bytes]:
    """In the lowest version that can say it."""
    stream, first = started.stream, started.stream.banks[0]
    flags = (SIMULATED if stream.simulated else 0) | (0 if stream.to_scale else UNSCALED)
    ticks, model = round(stream.ticks_per_mm * 1000), (stream.sensor or "").encode()
    lines = [*started.calibration.dark, *started.calibration.white] if started.calibration else []
    references = b"".join((line * 256).round().clip(0, 65535).astype("<u2").tobytes() for line in lines)
    lights = len(first.kinds)
    plain = first.kinds in (PAPER_LIGHTS, PAPER_LIGHTS[:1]) and len(model) <= 32
    if plain and stream.banks == (plain_bank(lights, stream.dpi, first.pixels),):
        return 1, _PLAIN.pack(lights, flags, stream.dpi, first.pixels, ticks, model) + references
    channels = [_CHANNEL.pack(*x) for number, bank in enumerate(stream.banks) for x in _channels(number, bank)]
    return 2, b"".join([_NAMED.pack(len(channels), flags, ticks, model), *channels, references])


def _channels(number: int, bank: Bank) -> list[_Channel]:
    measures = [round(1000 * x) for x in (bank.dpi_across, bank.dpi_along, bank.place_mm, bank.offset_mm)]
    shared = (PATH_FACES.index(bank.face), number, REVERSED if bank.reversed_pixels else 0, bank.pixels, *measures)
    return [_Channel(KINDS.index(kind), *shared) for kind in bank.kinds]


def decode_description(version: int, payload: bytes) -> StreamStarted:
    """Raises ValueError, naming the field as the format does."""
    head = _PLAIN if version == 1 else _NAMED
    if len(payload) < head.size:
        raise ValueError(f"the description has {len(payload)} bytes, and needs at least {head.size}")
    if version == 1:
        lights, flags, dpi, pixels, ticks, model = head.unpack_from(payload)
        banks, rest = [plain_bank(lights, dpi, pixels)], payload[head.size :]
    else:
        count, flags, ticks, model = head.unpack_from(payload)
        end = head.size + count * _CHANNEL.size
        if not 1 <= count <= MOST_CHANNELS or len(payload) < end:
            raise ValueError(f"channels is {count}; there must be 1 to {MOST_CHANNELS}, of {_CHANNEL.size} bytes each")
        banks, rest = _banks([_Channel(*x) for x in _CHANNEL.iter_unpack(payload[head.size : end])]), payload[end:]
    if not LEAST_TICKS <= ticks <= MOST_TICKS:
        raise ValueError(f"encoder ticks in a metre is {ticks:,}, and must be {LEAST_TICKS:,} to {MOST_TICKS:,}")
    try:
        stream = StreamInfo(
            sensor=model.rstrip(b"\0").decode() or None,
            banks=tuple(banks),
            ticks_per_mm=ticks / 1000,
            simulated=bool(flags & SIMULATED),
            to_scale=not flags & UNSCALED,
        )
    except UnicodeDecodeError:
        raise ValueError("the sensor's model is not UTF-8") from None
    except ValidationError as error:
        raise ValueError(_in_our_words(error)) from None
    return StreamStarted(stream, _references(stream, rest) if rest else None)


def _banks(channels: list[_Channel]) -> list[Bank]:
    banks: list[Bank] = []
    for number, members in groupby(channels, lambda channel: channel.bank):
        first, *others = own = list(members)
        if number != len(banks):
            raise ValueError(f"bank {number} follows bank {len(banks) - 1}; list the channels by bank, from 0")
        if any(other[1:] != first[1:] for other in others):
            raise ValueError(f"the channels of bank {number} may differ only in their kind")
        if (kind := max(channel.kind for channel in own)) >= len(KINDS) or first.face >= len(PATH_FACES):
            raise ValueError(
                f"bank {number} has kind {kind} and face {first.face}; kinds end at {len(KINDS) - 1}, faces at 1"
            )
        measures: dict[str, Any] = dict(zip(_FIELDS, (x / 1000 for x in first[-4:]), strict=True))
        kinds, backwards = tuple(KINDS[channel.kind] for channel in own), bool(first.flags & REVERSED)
        try:
            banks.append(
                Bank(
                    kinds=kinds, face=PATH_FACES[first.face], pixels=first.pixels, reversed_pixels=backwards, **measures
                )
            )
        except ValidationError as error:
            raise ValueError(f"bank {number}: {_in_our_words(error)}") from None
    return banks


def _in_our_words(error: ValidationError) -> str:
    problem = error.errors()[0]
    if not problem["loc"]:
        return problem["msg"].removeprefix("Value error, ")
    field = str(problem["loc"][0])
    words = f"{_FIELDS.get(field, field)} is {problem['input']}, but {problem['msg'].replace('Input', 'it')}"
    return f"{words} (it is sent in thousandths)" if field in _FIELDS else words


def _references(stream: StreamInfo, content: bytes) -> Calibration:
    ends = list(accumulate((bank.pixels for bank in stream.banks for _ in bank.kinds), initial=0))
    if len(content) != 4 * ends[-1]:
        raise ValueError(f"the description's references have {len(content)} bytes, and should have {4 * ends[-1]}")
    dark, white = (np.frombuffer(content, "<u2").astype(np.float32) / 256).reshape(2, -1)
    if (span := float(np.median(white - dark))) < LEAST_SPAN:
        raise ValueError(f"white is only {span:.1f} grey levels above dark; references are in 1/256 of a level")
    return Calibration(*([levels[start:stop] for start, stop in pairwise(ends)] for levels in (dark, white)))
