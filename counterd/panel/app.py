"""The web application."""

from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import ClientDisconnect

from counterd.audit.reader import read_log
from counterd.errors import InputError, word_problem
from counterd.ledger.records import digest
from counterd.panel import demo_routes, machine_routes, printer_routes, review_routes, teaching_routes, tray_routes
from counterd.panel.context import COOKIE, Anyone, Client, Context, PanelContext, Token
from counterd.panel.guard import Guard
from counterd.panel.link import RefusedByMachineError
from counterd.panel.metrics import metrics
from counterd.panel.passwords import browser_mark
from counterd.panel.users import Users

router = APIRouter()
Field = Annotated[str, Body(max_length=200)]
BROWSER_KNOWN_S = 365 * 24 * 3600


@router.get("/api/session")
def session(panel: PanelContext, token: Token) -> dict[str, Any]:
    """Who is logged in, if anyone."""
    person = panel.sessions.find(token or "")
    if not (person or panel.demo):
        return {"name": None, "has_users": bool(Users.read(panel.state).users)}
    with read_log(panel.state) as log:
        about = {"machine": log.identity.machine, "source": log.identity.source}
    who = {"name": person.name, "role": person.role} if person else {"name": "demo", "role": "supervisor"}
    return who | about | {"demo": panel.demo, "printer": panel.settings.printer is not None}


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


@router.get("/metrics", response_class=Response)
async def prometheus(panel: PanelContext, _: Anyone) -> Response:
    return Response(metrics(panel.live_status()), media_type=CONTENT_TYPE_LATEST)


async def _bad_input(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        return JSONResponse({"detail": word_problem(problem | {"loc": problem["loc"][1:]})}, 422)
    return JSONResponse({"detail": str(error) if isinstance(error, InputError) else "a number is too large"}, 400)


async def _refused(_: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, RefusedByMachineError)
    return JSONResponse(error.refusal.model_dump(exclude_defaults=True), 409)


async def _gone(_: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": "the body was cut short"}, 400)


def create_app(context: Context) -> Guard:
    # The interactive documentation pages would load their scripts from the network.
    app = FastAPI(title="counterd", version=version("counterd"), docs_url=None, redoc_url=None)
    app.state.context = context
    for kind in (InputError, RequestValidationError, OverflowError):
        app.add_exception_handler(kind, _bad_input)
    app.add_exception_handler(RefusedByMachineError, _refused)
    app.add_exception_handler(ClientDisconnect, _gone)
    parts = machine_routes, printer_routes, review_routes, teaching_routes, tray_routes
    routers = [router, *(part.router for part in parts)]
    if context.demo:
        routers.append(demo_routes.router)
    for routes in routers:
        app.include_router(routes)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return Guard(app, context.settings)
