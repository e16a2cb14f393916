"""Logging in and out."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response

from counterd.ledger.records import digest
from counterd.panel.context import Client, Site, ThisSite, Token
from counterd.panel.passwords import browser_mark
from counterd.panel.users import Users

router = APIRouter()
Field = Annotated[str, Body(max_length=200)]
BROWSER_KNOWN_S = 365 * 24 * 3600


def who(site: Site, token: str | None) -> dict[str, Any]:
    """The name is None if nobody is logged in."""
    if person := site.sessions.find(token or ""):
        return {"name": person.name, "role": person.role, "demo": site.demo}
    if site.demo:
        return {"name": "demo", "role": "supervisor", "demo": True}
    return {"name": None, "has_users": bool(Users.read(site.state).users)}


@router.post("/api/login")
async def login(
    name: Field, password: Field, panel: ThisSite, client: Client, request: Request, response: Response
) -> None:
    """Sets a session cookie. A program may use HTTP Basic authentication instead."""
    name, secure = name.strip().lower(), panel.settings.scheme == "https"
    mark = f"counterd_known_{digest(name.encode(errors='replace'))[:12]}"
    user = await panel.passwords.check(name, password, client, request.cookies.get(mark, ""))
    token = await panel.sessions.log_in(name, user, client.address)
    set_cookie = partial(response.set_cookie, httponly=True, samesite="strict", secure=secure)
    set_cookie(panel.cookie, token)
    set_cookie(mark, browser_mark(user), max_age=BROWSER_KNOWN_S, path="/api/login")


@router.post("/api/logout")
async def logout(panel: ThisSite, token: Token, response: Response) -> None:
    await panel.sessions.log_out(token or "")
    response.delete_cookie(panel.cookie)
