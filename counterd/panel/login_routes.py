"""Logging in and out."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response

from counterd.ledger.records import digest
from counterd.panel.context import COOKIE, Client, PanelContext, Token
from counterd.panel.passwords import browser_mark

router = APIRouter()
Field = Annotated[str, Body(max_length=200)]
BROWSER_KNOWN_S = 365 * 24 * 3600


@router.post("/api/login")
async def login(
    name: Field, password: Field, panel: PanelContext, client: Client, request: Request, response: Response
) -> None:
    """Sets a session cookie. A program may use HTTP Basic authentication instead."""
    name, secure = name.strip().lower(), panel.settings.scheme == "https"
    mark = f"counterd_known_{digest(name.encode(errors='replace'))[:12]}"
    user = await panel.passwords.check(name, password, client, request.cookies.get(mark, ""))
    token = await panel.sessions.log_in(name, user, client.address)
    set_cookie = partial(response.set_cookie, httponly=True, samesite="strict", secure=secure)
    set_cookie(COOKIE, token)
    set_cookie(mark, browser_mark(user), max_age=BROWSER_KNOWN_S, path="/api/login")


@router.post("/api/logout")
async def logout(panel: PanelContext, token: Token, response: Response) -> None:
    await panel.sessions.log_out(token or "")
    response.delete_cookie(COOKIE)
