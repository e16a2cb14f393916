"""Checks passwords. Wrong ones slow the next checks down; a lock would let anyone keep a user out."""

import asyncio
import hmac
import time
from collections import OrderedDict, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import HTTPException

from counterd.panel.connections import CHECKING, Connection
from counterd.panel.link import Recorder
from counterd.panel.messages import LogIn
from counterd.panel.users import User, Users

WINDOW_S = 60
FREE_FAILURES = 5
PAUSE_S = 5
MOST_WAITING = 3
MOST_UNKNOWN_RECORDED = 30
UNKNOWN = "(unknown)"


def signed(user: User, text: str) -> str:
    """Worthless once the user's password has changed."""
    return hmac.new(user.scrypt.encode(), text.encode(errors="backslashreplace"), "sha256").hexdigest()


def browser_mark(user: User) -> str:
    """Given to a browser that has logged in. It opens nothing but a queue of its own."""
    return signed(user, "browser")


class Recent:
    """Whether something has happened `times` times within the window."""

    def __init__(self, times: int) -> None:
        self._moments_s: deque[float] = deque(maxlen=times)

    def add(self) -> None:
        self._moments_s.append(time.monotonic())

    @property
    def often(self) -> bool:
        return len(self._moments_s) == self._moments_s.maxlen and time.monotonic() - self._moments_s[0] < WINDOW_S


class Queue:
    """Tries at one name. They go one at a time, or a burst would all pass before the first had failed."""

    def __init__(self) -> None:
        self._turn, self._arrivals = asyncio.Lock(), 0
        self._failures = Recent(FREE_FAILURES)
        self._failed_s = -float("inf")

    @property
    def forgotten(self) -> bool:
        return not self._turn.locked() and time.monotonic() - self._failed_s > WINDOW_S

    def fail(self) -> None:
        self._failures.add()
        self._failed_s = time.monotonic()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        self._arrivals += 1
        number = self._arrivals
        async with self._turn:
            if self._failures.often:
                # The oldest give way, so that a burst of guesses leaves no backlog for the user to wait behind.
                if self._arrivals - number >= MOST_WAITING:
                    raise HTTPException(429, "too many wrong passwords; try again", {"retry-after": str(PAUSE_S)})
                await asyncio.sleep(self._failed_s + PAUSE_S - time.monotonic())
            yield


class Passwords:
    def __init__(self, state: Path, link: Recorder) -> None:
        self._state, self._link = state, link
        self._queues: OrderedDict[tuple[str, str], Queue] = OrderedDict()
        self._known_addresses: set[tuple[User, str]] = set()
        self._hashing, self._recording = asyncio.Lock(), asyncio.Lock()
        self._decoy: asyncio.Task[User | None] | None = None
        self._unknown_recorded = Recent(MOST_UNKNOWN_RECORDED)

    async def check(self, name: str, password: str, connection: Connection, mark: str = "") -> User:
        user = Users.read(self._state).users.get(name)
        # A proof is spent by any other password, or it would answer guesses at full speed.
        proof, connection.proof = connection.proof, None
        if not (user and proof and hmac.compare_digest(proof, _proof(user, password))):
            connection.join(CHECKING)
            user = await self._check_in_turn(self._queue(name, user, connection.address, mark), name, password)
        if user is None:
            await self._record_failure(name, connection.address)
            raise HTTPException(401, "wrong name or password")
        connection.proof = _proof(user, password)
        connection.join(name)
        self._known_addresses.add((user, connection.address))
        return user

    def _queue(self, name: str, user: User | None, address: str, mark: str) -> Queue:
        """Only the right password earns another queue, so more addresses do not give a guesser more tries."""
        if user and hmac.compare_digest(mark.encode(), browser_mark(user).encode()):
            origin = "browser"
        elif (user, address) in self._known_addresses:
            origin = address
        else:
            origin = "elsewhere"
        key = name[:100], origin
        queue = self._queues.pop(key, None) or Queue()
        while self._queues and next(iter(self._queues.values())).forgotten:
            self._queues.popitem(last=False)
        self._queues[key] = queue
        return queue

    async def _check_in_turn(self, queue: Queue, name: str, password: str) -> User | None:
        async with queue.turn():
            users = Users.read(self._state)
            if name in users.users:
                user = await self._hash(users, name, password)
            else:
                # Unknown names take as long as known ones, but share a hash: any number of them costs the same.
                if self._decoy is None or self._decoy.done():
                    self._decoy = asyncio.create_task(self._hash(users, name, password))
                user = await asyncio.shield(self._decoy)
            if user is None:
                queue.fail()
            return user

    async def _hash(self, users: Users, name: str, password: str) -> User | None:
        async with self._hashing:  # each takes 32 MB
            return await asyncio.to_thread(users.check, name, password)

    async def _record_failure(self, name: str, address: str) -> None:
        # What was typed as a name is often a password, so it is recorded only if it is a name.
        if name not in Users.read(self._state).users:
            if self._unknown_recorded.often:
                return
            self._unknown_recorded.add()
            name = UNKNOWN
        async with self._recording:  # the rest of the link is kept for commands
            await self._link.ask(LogIn(operator=name, role=None, client=address))


def _proof(user: User, password: str) -> bytes:
    return signed(user, f"password {password}").encode()
