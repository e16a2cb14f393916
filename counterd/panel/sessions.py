"""Who is asking."""

import secrets
import time
from dataclasses import dataclass
from pathlib import Path

from counterd.errors import InputError
from counterd.machine.commands import Role
from counterd.panel.link import Recorder
from counterd.panel.messages import LogIn, LogOut
from counterd.panel.users import User, Users

SESSION_S = 12 * 3600
MOST_SESSIONS = 200


@dataclass(frozen=True)
class Person:
    name: str
    role: Role
    user: User | None = None  # as it was when the password was checked; the demo has none
    token: str | None = None  # Basic authentication has none


class Sessions:
    def __init__(self, state: Path, link: Recorder) -> None:
        self._state, self._link = state, link
        self._open: dict[str, tuple[Person, float]] = {}

    async def log_in(self, name: str, user: User, client: str) -> str:
        token = secrets.token_urlsafe(32)
        await self._link.ask(LogIn(operator=name, role=user.role, client=client))
        self._open[token] = Person(name, user.role, user, token), time.monotonic()
        if len(self._open) > MOST_SESSIONS:
            del self._open[next(iter(self._open))]
        return token

    async def log_out(self, token: str) -> None:
        if session := self._open.pop(token, None):
            await self._link.ask(LogOut(operator=session[0].name))

    def find(self, token: str) -> Person | None:
        """A session ends with its time, and with any change to its user."""
        if token not in self._open:
            return None
        person, since_s = self._open[token]
        return person if time.monotonic() - since_s < SESSION_S and self._unchanged(person) else None

    def still_admits(self, person: Person) -> bool:
        """For an answer that goes on after its request was let in."""
        try:
            if person.token:
                return self.find(person.token) is not None
            return person.user is None or self._unchanged(person)
        except InputError:  # with no readable file of users, nobody is let in
            return False

    def _unchanged(self, person: Person) -> bool:
        return Users.read(self._state).users.get(person.name) == person.user
