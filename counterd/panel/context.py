"""What every route is given."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

from fastapi import Depends, HTTPException, Request
from fastapi.security import APIKeyCookie, HTTPBasic, HTTPBasicCredentials

from counterd.audit.reader import Reader, read_log
from counterd.machine.commands import Role
from counterd.panel.connections import Connection
from counterd.panel.link import Link
from counterd.panel.passwords import Passwords
from counterd.panel.sessions import Person, Sessions
from counterd.panel.settings import PanelSettings

COOKIE = "counterd_session"
session_cookie = APIKeyCookie(name=COOKIE, auto_error=False)
Token = Annotated[str | None, Depends(session_cookie)]


@dataclass
class Site:
    """What a machine's panel and an office have in common."""

    cookie: ClassVar[str] = COOKIE
    settings: PanelSettings
    state: Path
    demo: bool
    sessions: Sessions
    passwords: Passwords


@dataclass
class Context(Site):
    link: Link

    def live_status(self) -> dict[str, Any]:
        if self.link.status is None:
            raise HTTPException(503, "the machine does not answer")
        return self.link.status


async def _context(request: Request) -> Context:
    return request.app.state.context


PanelContext = Annotated[Context, Depends(_context)]
ThisSite = Annotated[Site, Depends(_context)]


async def _connection(request: Request) -> Connection:
    return request.state.connection


Client = Annotated[Connection, Depends(_connection)]


async def _person(
    panel: ThisSite,
    connection: Client,
    token: Token,
    basic: Annotated[HTTPBasicCredentials | None, Depends(HTTPBasic(auto_error=False))],
) -> Person:
    if panel.demo:
        connection.join("demo")
        return Person("demo", "supervisor")
    if basic:
        name = basic.username.lower()
        user = await panel.passwords.check(name, basic.password, connection)
        return Person(name, user.role, user)
    if person := panel.sessions.find(token or ""):
        connection.join(person.name)
        return person
    raise HTTPException(401, "log in first")


Anyone = Annotated[Person, Depends(_person)]


def needs(*roles: Role) -> Any:
    async def check(person: Anyone) -> None:
        if person.role not in roles:
            raise HTTPException(403, f"that needs the role {' or '.join(roles)}")

    return Depends(check)


def open_log(panel: PanelContext) -> Iterator[Reader]:
    with read_log(panel.state) as log:
        yield log


Log = Annotated[Reader, Depends(open_log)]
