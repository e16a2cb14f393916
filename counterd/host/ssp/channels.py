"""The note table. A channel is a currency and value, whatever designs a pack has for it."""

import math
import struct
from collections.abc import Sequence

from counterd.verdict.manifest import Manifest

MOST_CHANNELS = 16
FIRMWARE = b"0100"


def channels_of(manifest: Manifest) -> list[str]:
    """Raises ValueError for a pack that SSP cannot describe."""
    designs = sorted(manifest.designs, key=lambda design: (design.currency, design.value))
    channels = list(dict.fromkeys(design.money for design in designs))
    if len(channels) > MOST_CHANNELS:
        raise ValueError(f"SSP has {MOST_CHANNELS} channels, and the pack {manifest.name} has {len(channels)} values")
    if odd := [design.money for design in designs if design.value % 1 or design.value >= 2**32]:
        raise ValueError(f"SSP cannot carry the value {odd[0]}")
    return channels


class Table:
    def __init__(self, channels: Sequence[str], version: int) -> None:
        values = [int(channel.split()[0]) for channel in channels]
        currencies = [channel.split()[1].encode() for channel in channels]
        multiplier = math.gcd(*values)
        # Zero tells the host to read the long values instead.
        fits = max(values) // multiplier < 256 and multiplier < 2**24
        self.count, self._version = bytes([len(values)]), bytes([version])
        self._unit = b"\0" + FIRMWARE + currencies[0] + (multiplier * fits).to_bytes(3, "big")
        self._short = bytes(value // multiplier * fits for value in values)
        self._security = bytes([2 * fits] * len(values))
        self._long = (b"".join(currencies) + struct.pack(f"<{len(values)}I", *values)) * (version >= 6)

    def setup(self) -> bytes:
        return (
            self._unit
            + self.values()[: 1 + len(self._short)]
            + self._security
            + b"\0\0\x64"
            + self._version
            + self._long
        )

    def unit_data(self) -> bytes:
        return self._unit + self._version

    def values(self) -> bytes:
        return self.count + self._short + self._long
