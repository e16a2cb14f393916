"""A client for the control port.

with Client("/dev/ttyUSB1") as machine:
    machine.call("open", reference="till 4", expected="1500")
    machine.call("start")
"""

import json
import math
import secrets
import shlex
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self

import serial

from counterd.host.control_lines import LineSplitter, seal, unseal

SLOW_COMMANDS = ("batch", "day", "print")
SLOW_S = 120


class MachineError(Exception):
    """The machine refused a command. The message says why."""


class Client:
    def __init__(self, port: str, baud: int = 115_200, timeout_s: float = 2, tries: int = 5) -> None:
        self._line = serial.Serial(str(port), baud, timeout=0.05)
        self._timeout_s, self._tries = timeout_s, tries
        self._splitter = LineSplitter(longest=1 << 20)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._line.close()

    def call(self, command: str, /, **arguments: object) -> dict[str, Any]:
        """Repeats the request until it is answered; the machine carries it out once."""
        return self.call_as(secrets.token_hex(6), command, **arguments)

    def call_as(self, identifier: str, command: str, /, **arguments: object) -> dict[str, Any]:
        """With an identifier of your own. Keep it, and you can ask again even after your own program's restart."""
        words = [f"{key}={value}" for key, value in arguments.items() if value is not None]
        if not all(word.isprintable() for word in (command, *words)):
            raise MachineError("a value holds a line break or another control character")
        tries = self._tries
        if command in SLOW_COMMANDS:
            tries = max(tries, math.ceil(SLOW_S / self._timeout_s))
        for _ in range(tries):
            self._line.write(b"\n" + seal(identifier, shlex.join([command, *words])))
            if reply := self._await(identifier):
                outcome, _, content = reply.partition(" ")
                if outcome != "ok":
                    raise MachineError(json.loads(content))
                return json.loads(content)
        raise TimeoutError(f"no answer to {command}; it may have been carried out")

    def notes(self, after: int = 0) -> Iterator[dict[str, Any]]:
        """Every note so far. Keep the last one's `seq`, and pass it as `after` to go on from there."""
        while page := self.call("notes", after=after, limit=50)["notes"]:
            yield from page
            after = page[-1]["seq"]

    def _await(self, identifier: str) -> str | None:
        deadline_s = time.monotonic() + self._timeout_s
        while time.monotonic() < deadline_s:
            for line in list(self._splitter.feed(self._line.read(self._line.in_waiting or 1))):
                with suppress(ValueError):
                    answers, text = unseal(line)
                    if answers == identifier:
                        return text
        return None
