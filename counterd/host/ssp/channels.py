"""The note table. A channel is a currency and value, whatever designs a pack has for it."""

import math
import struct
from collections.abc import Sequence

from counterd.ledger.denomination import Denomination

MOST_CHANNELS = 16
FIRMWARE = b"0100"


def channels_of(denominations: Sequence[Denomination]) -> list[Denomination]:
    """Raises ValueError for a pack that SSP cannot describe."""
    if len(denominations) > MOST_CHANNELS:
        raise ValueError(f"SSP has {MOST_CHANNELS} channels, and the pack has {len(denominations)} values")
    if odd := [each for each in denominations if each.value % 1 or each.value >= 2**32]:
        raise ValueError(f"SSP cannot carry the value {odd[0]}")
    return sorted(denominations)


class Table:
    def __init__(self, channels: Sequence[Denomination], version: int) -> None:
        values = [int(channel.value) for channel in channels]
        currencies = [channel.currency.encode() for channel in channels]
        multiplier = math.gcd(*values)
        if max(values) // multiplier < 256 and multiplier < 2**24:
            self._short, self._security = bytes(value // multiplier for value in values), bytes([2] * len(values))
        else:  # zero tells the host to read the long values instead
            multiplier, self._short, self._security = 0, bytes(len(values)), bytes(len(values))
        self.count, self._version = bytes([len(values)]), bytes([version])
        self._unit = b"\0" + FIRMWARE + currencies[0] + multiplier.to_bytes(3, "big")
        self._long = b"".join(currencies) + struct.pack(f"<{len(values)}I", *values) if version >= 6 else b""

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
