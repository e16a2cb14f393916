"""The control port's lines, for both ends: `#ID TEXT *CRC` between programs, bare text from a person. No I/O."""

import binascii
import re
import shlex
from collections.abc import Iterator

LONGEST_REQUEST = 1024
_CHECKED = re.compile(rb"(#([A-Za-z0-9-]{1,24}) (.*)) \*([0-9A-Fa-f]{4})", re.DOTALL)


def seal(identifier: str, text: str) -> bytes:
    line = f"#{identifier} {text}".encode()
    return b"%s *%04X\r\n" % (line, binascii.crc_hqx(line, 0xFFFF))


def unseal(line: bytes) -> tuple[str | None, str]:
    """The identifier, if it has one, and the text. Raises ValueError for a damaged line."""
    if parts := _CHECKED.fullmatch(line):
        if binascii.crc_hqx(parts[1], 0xFFFF) == int(parts[4], 16):
            return parts[2].decode(), parts[3].decode()
    # Any trace of the checked form means that a program sent it, and that it did not arrive as sent.
    elif not line.startswith(b"#") and not re.search(rb"\*[0-9A-Fa-f]{4}$", line):
        return None, line.decode()
    raise ValueError("wrong checksum")


def parse_request(text: str, first_field: dict[str, str]) -> tuple[str, dict[str, str]]:
    """`name key=value ...`; a command's first value may go without its key."""
    name, *words = shlex.split(text) or [""]
    arguments: dict[str, str] = {}
    for place, word in enumerate(words):
        key, equals, value = word.partition("=")
        if not equals and (place or name.lower() not in first_field):
            raise ValueError(f"{word!r} should be key=value")
        key, value = (key.lower(), value) if equals else (first_field[name.lower()], word)
        if arguments.setdefault(key, value) != value:
            raise ValueError(f"{key} is given twice")
    return name.lower(), arguments


class LineSplitter:
    def __init__(self, longest: int = LONGEST_REQUEST) -> None:
        self.partial = b""
        self._longest = longest

    def feed(self, data: bytes) -> Iterator[bytes]:
        """An overlong line comes out as a damaged one, never as its own beginning."""
        *lines, rest = re.split(rb"[\r\n]", self.partial + data)
        self.partial = rest[: self._longest + 1]
        for line in lines:
            if len(line) > self._longest:
                yield b"#"
            elif typed := _rub_out(line).strip():
                yield typed


def _rub_out(line: bytes) -> bytes:
    kept = bytearray()
    for byte in line:
        if byte in b"\x08\x7f":
            del kept[-1:]
        else:
            kept.append(byte)
    return bytes(kept)
