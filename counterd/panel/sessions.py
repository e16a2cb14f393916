"""Who is asking."""

import asyncio
import secrets
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from fastapi import HTTPException

from counterd.machine.commands import Role
from counterd.panel.link import Link
from counterd.panel.messages import LogIn, LogOut
from counterd.panel.users import User, Users

SESSION_S = 12 * 3600
WINDOW_S = 60
FAILURES_A_NAME = 5
FAILURES_IN_ALL = 30
MOST_SESSIONS = 200
MOST_CHECKING = 8


@dataclass(frozen=True)
class Person:
    name: str
    role: Role


class Sessions:
    def __init__(self, state: Path, link: Link) -> None:
        self._state, self._link = state, link
        self._open: dict[str, tuple[str, User, float]] = {}
        self._failures: deque[tuple[float, str]] = deque()
        self._turn, self._checking = asyncio.Lock(), 0

    async def check(self, name: str, password: str, client: str) -> User:
        if self._checking >= MOST_CHECKING:
            raise HTTPException(429, "too many logins at once")
        self._checking += 1
        try:
            # One at a time, or a burst of guesses would all pass the limit before the first had failed.
            async with self._turn:
                return await self._check(name, password, client)
        finally:
            self._checking -= 1

    async def log_in(self, name: str, password: str, client: str) -> str:
        user, token = await self.check(name, password, client), secrets.token_urlsafe(32)
        await self._link.ask(LogIn(operator=name, role=user.role, client=client))
        self._open[token] = name, user, time.monotonic()
        if len(self._open) > MOST_SESSIONS:
            del self._open[next(iter(self._open))]
        return token

    async def log_out(self, token: str) -> None:
        if session := self._open.pop(token, None):
            await self._link.ask(LogOut(operator=session[0]))

    def find(self, token: str) -> Person | None:
        """A session ends with its time, and with any change to its user."""
        if token not in self._open:
            return None
        name, user, since_s = self._open[token]
        valid = time.monotonic() - since_s < SESSION_S and Users.read(self._state).users.get(name) == user
        return Person(name, user.role) if valid else None

    async def _check(self, name: str, password: str, client: str) -> User:
        while self._failures and time.monotonic() - self._failures[0][0] > WINDOW_S:
            self._failures.popleft()
        if len(self._failures) >= FAILURES_IN_ALL or sum(who == name for _, who in self._failures) >= FAILURES_A_NAME:
            raise HTTPException(429, "too many wrong passwords; wait a minute", {"retry-after": str(WINDOW_S)})
        users = Users.read(self._state)
        if user := await asyncio.to_thread(users.check, name, password):
            return user
        self._failures.append((time.monotonic(), name))
        # What was typed as a name is often a password, so it is recorded only if it is a name.
        await self._link.ask(LogIn(operator=name if name in users.users else "(unknown)", role=None, client=client))
        raise HTTPException(401, "wrong name or password")
