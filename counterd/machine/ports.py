"""A byte link to a device, which reports its loss once and comes back by itself."""

import asyncio
import contextlib
import errno
import fcntl
import hashlib
import os
import random
import re
import socket
import termios
import tty
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import serial
from pydantic import Field

from counterd.errors import InputError
from counterd.settings import ConfigPath, Settings

RETRY_S = 0.25
MOST_UNSENT = 1 << 20
Opener = Callable[[ExitStack], int]  # returns a descriptor, and leaves its clean-up on the stack


class SerialSettings(Settings):
    port: ConfigPath
    baud: int = Field(115_200, ge=300, le=12_000_000)
    pty: bool = False  # make `port` a pseudo-terminal, for software on this computer


def claim(path: Path, resources: ExitStack) -> None:
    """One counterd at a time for each path. The kernel drops the claim when its holder dies."""
    name = "\0counterd-" + hashlib.sha256(os.fsencode(path)).hexdigest()
    try:
        resources.enter_context(socket.socket(socket.AF_UNIX)).bind(name)
    except OSError:
        raise BlockingIOError(errno.EWOULDBLOCK, "another program is using it") from None


def open_serial(settings: SerialSettings, resources: ExitStack, stop_bits: int = 1) -> int:
    if settings.pty:
        return open_pty(settings.port, resources)
    try:
        line = serial.Serial(str(settings.port), settings.baud, stopbits=stop_bits, timeout=0, exclusive=True)
    except (termios.error, ValueError) as error:
        raise OSError(str(error)) from None
    resources.callback(line.close)
    # A USB adapter otherwise holds bytes back for 16 ms. Other ports have no such mode.
    with contextlib.suppress(ValueError, NotImplementedError):
        line.set_low_latency_mode(True)
    return line.fileno()


def open_pty(link: Path, resources: ExitStack) -> int:
    claim(link.parent.resolve() / link.name, resources)
    ours, theirs = os.openpty()
    # Holding the far end too keeps the terminal alive between clients.
    for descriptor in (ours, theirs):
        resources.callback(os.close, descriptor)
    tty.setraw(theirs)
    if link.is_symlink() and re.fullmatch(r"/dev/pts/\d+|/proc/\d+/fd/\d+", str(link.readlink())):
        link.unlink()
    # A link to /dev/pts would outlive a kill, and lead to whoever gets that terminal next. This one dies with us, and
    # its unusual number keeps it dead if another process gets our own.
    named = fcntl.fcntl(theirs, fcntl.F_DUPFD_CLOEXEC, random.randrange(600, 900))
    resources.callback(os.close, named)
    link.symlink_to(f"/proc/{os.getpid()}/fd/{named}")
    resources.callback(link.unlink, missing_ok=True)
    return ours


def describe(error: OSError) -> str:
    if error.errno == errno.EWOULDBLOCK:
        return "another program is using it"
    return os.strerror(error.errno) if error.errno else str(error)


class Port:
    def __init__(self, path: Path, opener: Opener, read_size: int = 4096) -> None:
        self.path, self._opener, self._read_size = path, opener, read_size
        self._resources = ExitStack()
        self._descriptor: int | None = None
        self._unsent = bytearray()

    def open_early(self, *, required: bool = False) -> None:
        """At start-up, refuse a port that something else holds. One that is merely absent is waited for."""
        try:
            self._open()
        except OSError as error:
            if required or error.errno == errno.EWOULDBLOCK:
                raise InputError(f"{self.path}: {describe(error)}") from None

    async def run(
        self, on_open: Callable[[], None], on_bytes: Callable[[bytes], None], on_lost: Callable[[str], None]
    ) -> None:
        while True:
            try:
                descriptor = self._open()
            except OSError as error:
                cause = describe(error)
            else:
                cause = await self._serve(descriptor, on_open, on_bytes)
            on_lost(f"{self.path}: {cause}")
            await asyncio.sleep(RETRY_S)

    def write(self, data: bytes) -> None:
        """Never blocks. Bytes for a lost or hopelessly stalled port are dropped, as on a cut wire."""
        if self._descriptor is not None and len(self._unsent) < MOST_UNSENT:
            backed_up = bool(self._unsent)
            self._unsent += data
            if not backed_up and self._send(self._descriptor):
                asyncio.get_running_loop().add_writer(self._descriptor, self._drain, self._descriptor)

    def close(self) -> None:
        self._descriptor = None
        self._unsent.clear()
        with contextlib.suppress(OSError, termios.error):
            self._resources.close()

    def _open(self) -> int:
        if self._descriptor is None:
            with ExitStack() as resources:
                descriptor = self._opener(resources)
                os.set_blocking(descriptor, False)
                self._descriptor, self._resources = descriptor, resources.pop_all()
        return self._descriptor

    async def _serve(self, descriptor: int, on_open: Callable[[], None], on_bytes: Callable[[bytes], None]) -> str:
        loop = asyncio.get_running_loop()
        ended: asyncio.Future[str] = loop.create_future()

        def readable() -> None:
            if ended.done():
                return
            try:
                data = os.read(descriptor, self._read_size)
            except BlockingIOError:
                return
            except OSError as error:
                ended.set_result(describe(error))
                return
            try:
                on_bytes(data) if data else ended.set_result("the other end has gone")
            except Exception as error:  # the loop would only log it, and the machine would run on
                ended.set_exception(error)

        try:
            loop.add_reader(descriptor, readable)
            on_open()
            return await ended
        finally:
            loop.remove_reader(descriptor)
            loop.remove_writer(descriptor)
            self.close()

    def _send(self, descriptor: int) -> bool:
        """True if some is left."""
        try:
            del self._unsent[: os.write(descriptor, self._unsent)]
        except BlockingIOError:
            pass
        except OSError:  # reading will find the port dead
            self._unsent.clear()
        return bool(self._unsent)

    def _drain(self, descriptor: int) -> None:
        if not self._send(descriptor):
            asyncio.get_running_loop().remove_writer(descriptor)
