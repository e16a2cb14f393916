"""eSSP. Its keys are far too short for secrecy; it is here because hosts ask for it."""

import secrets
import struct

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from counterd.host.ssp.frames import crc

MARK = 0x7E
_WITNESSES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)  # enough for every number of 64 bits


def is_prime(number: int) -> bool:
    if number < 2 or any(number % witness == 0 for witness in _WITNESSES):
        return number in _WITNESSES
    twos = ((number - 1) & (1 - number)).bit_length() - 1
    odd = (number - 1) >> twos
    return all(
        pow(witness, odd, number) == 1 or any(pow(witness, odd << step, number) == number - 1 for step in range(twos))
        for witness in _WITNESSES
    )


class Key:
    def __init__(self, fixed: int, agreed: int) -> None:
        self._cipher = Cipher(algorithms.AES(struct.pack("<QQ", fixed, agreed)), modes.ECB())
        self.counter = 0

    def open(self, payload: bytes) -> tuple[int, bytes] | None:
        """The packet's counter and data, or None if this is not its key."""
        if len(payload) % 16 != 1 or len(payload) < 17:
            return None
        block = self._cipher.decryptor().update(payload[1:])
        if crc(block[:-2]) != block[-2:] or not 0 < block[0] <= len(block) - 7:
            return None
        return int.from_bytes(block[1:5], "little"), block[5 : 5 + block[0]]

    def seal(self, data: bytes) -> bytes:
        block = struct.pack("<BI", len(data), self.counter) + data
        block += secrets.token_bytes(-(len(block) + 2) % 16)
        return bytes([MARK]) + self._cipher.encryptor().update(block + crc(block))
