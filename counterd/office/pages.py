"""The office's web application. Under /machines/NAME/ it serves the panel's own pages, on its copy of that log."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import JSONResponse
from fastapi.security import APIKeyCookie
from fastapi.staticfiles import StaticFiles

from counterd.machine.commands.findings import Review
from counterd.machine.situation import QuestionError
from counterd.office import logs, routes
from counterd.office.database import Database, UnreachableError
from counterd.office.held_log import HeldLog
from counterd.office.reviewing import send_finding
from counterd.office.site import OfficeSite, TheDatabase, Visits
from counterd.panel import deposit_routes, login_routes, note_routes
from counterd.panel.bare_app import STATIC, bare_app
from counterd.panel.context import Anyone, ThisSite, Token, needs, open_log, session_cookie
from counterd.panel.guard import Guard
from counterd.panel.link import RefusedByMachineError
from counterd.panel.messages import Refusal
from counterd.panel.passwords import Passwords
from counterd.panel.sessions import Sessions
from counterd.panel.settings import PanelSettings

of_the_office, of_a_machine = APIRouter(prefix="/api"), APIRouter(prefix="/api")


@of_the_office.get("/session")
def session(site: ThisSite, token: Token) -> dict[str, Any]:
    """Who is logged in, if anyone."""
    return login_routes.who(site, token) | {"office": True, "printer": False}


@of_a_machine.get("/session")
def session_at_a_machine(request: Request, site: ThisSite, token: Token, database: TheDatabase) -> dict[str, Any]:
    known = session(site, token)
    if known["name"] is None:
        return known
    name = request.path_params["machine"]
    with database.reading() as db:  # a name that is not known opens the page, which then says so
        source = next((log.source for log in logs.every(db) if log.name == name), None)
    return known | {"machine": name, "source": source or ""}


@of_a_machine.post("/commands/review", dependencies=[needs(*Review.roles)])
def review(finding: Review, request: Request, database: TheDatabase, person: Anyone) -> dict[str, str]:
    try:
        with database.writing() as db:
            held = HeldLog(db, logs.named(db, request.path_params["machine"], lock=True))
            return {"message": send_finding(held, finding, person.name)}
    except QuestionError as asked:
        refusal = Refusal(detail=str(asked), question=asked.question, answers=list(asked.answers))
        raise RefusedByMachineError(refusal) from None


def _held_log(request: Request, database: TheDatabase, _: Anyone) -> Iterator[HeldLog]:
    with database.reading() as db:
        yield HeldLog(db, logs.named(db, request.path_params["machine"]))


async def _no_database(_: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": "the office's database does not answer. The machines go on counting"}, 503)


def _app(site: OfficeSite, *routers: APIRouter) -> FastAPI:
    app = bare_app(site)
    app.add_exception_handler(UnreachableError, _no_database)
    app.dependency_overrides = {session_cookie: APIKeyCookie(name=site.cookie, auto_error=False), open_log: _held_log}
    for router in routers:
        app.include_router(router)
    return app


def create_pages(database: Database, state: Path, settings: PanelSettings, *, demo: bool) -> Guard:
    visits = Visits(database)
    site = OfficeSite(settings, state, demo, Sessions(state, visits), Passwords(state, visits), database)
    machine = _app(site, of_a_machine)
    for router in (deposit_routes.router, note_routes.router):
        machine.include_router(router, dependencies=[needs("supervisor", "auditor")])
    machine.mount("/", StaticFiles(directory=STATIC, html=True))
    office = _app(site, of_the_office, login_routes.router, routes.router)
    office.mount("/machines/{machine}", machine)
    office.mount("/", StaticFiles(packages=[("counterd.office", "static"), ("counterd.panel", "static")], html=True))
    return Guard(office, settings)
