"""Takes every new connection, and makes room by dropping an old one of its own kind, so that nobody is kept out."""

import asyncio
import socket
import ssl
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial

MOST_IN_A_GROUP = 128
BACKLOG = 2048
# No user can have these names.
STRANGERS, CHECKING = "(strangers)", "(checking)"


class Connection:
    def __init__(self, among: "Connections", accepted: socket.socket, address: str) -> None:
        self._among, self.socket, self.address = among, accepted, address
        self.group = STRANGERS
        self.proof: bytes | None = None  # of the name and password that it last got right

    def join(self, group: str) -> None:
        self.group = group
        self._among.make_room_for(self)


class Connections:
    def __init__(self) -> None:
        self._open: list[Connection] = []  # the longest silent first

    async def accept(
        self, listener: socket.socket, speaker: Callable[[Connection], asyncio.Protocol], tls: ssl.SSLContext | None
    ) -> None:
        """The web server would notice a connection only after its TLS handshake, which may never come."""
        loop = asyncio.get_running_loop()

        async def hand_over(connection: Connection) -> None:
            with suppress(OSError):  # the handshake has failed, and its transport closes the socket
                await loop.connect_accepted_socket(partial(speaker, connection), connection.socket, ssl=tls)

        listener.setblocking(False)
        listener.listen(BACKLOG)
        async with asyncio.TaskGroup() as handshakes:
            while True:
                try:
                    accepted, peer = await loop.sock_accept(listener)
                except OSError:  # the client has gone already, or descriptors have run out
                    await asyncio.sleep(0.1)
                    continue
                # Or the body of each answer would wait 40 ms for its headers to be acknowledged.
                accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                connection = Connection(self, accepted, peer[0])
                connection.join(STRANGERS)
                handshakes.create_task(hand_over(connection))
                # Or a burst would push a connection out before its request had been read.
                await asyncio.sleep(0)

    def make_room_for(self, newest: Connection) -> None:
        self._open = [each for each in self._open if each is not newest and each.socket.fileno() >= 0]
        group = [each for each in self._open if each.group == newest.group]
        if len(group) >= MOST_IN_A_GROUP:
            busiest, _ = Counter(each.address for each in group).most_common(1)[0]
            dropped = next(each for each in group if each.address == busiest)
            self._open.remove(dropped)
            # Whatever stage it has reached, its transport sees the end and closes it.
            with suppress(OSError):
                dropped.socket.shutdown(socket.SHUT_RDWR)
        self._open.append(newest)
