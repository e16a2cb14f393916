"""The web application."""

from typing import Any

from fastapi import APIRouter, Response
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST

from counterd.audit.reader import read_log
from counterd.errors import InputError
from counterd.panel import (
    card_routes,
    check_routes,
    demo_routes,
    deposit_routes,
    login_routes,
    machine_routes,
    note_routes,
    printer_routes,
    review_routes,
    teaching_routes,
    tray_routes,
)
from counterd.panel.bare_app import STATIC, bare_app
from counterd.panel.context import Anyone, Context, PanelContext, Token
from counterd.panel.guard import Guard
from counterd.panel.metrics import metrics

router = APIRouter()


@router.get("/api/session")
def session(panel: PanelContext, token: Token) -> dict[str, Any]:
    """Who is logged in, if anyone."""
    who = login_routes.who(panel, token)
    if who["name"] is None:
        return who
    try:
        with read_log(panel.state) as log:
            about = {"machine": log.identity.machine, "source": log.identity.source}
    except InputError:  # the pages must open, to say what is wrong with the log
        about = {"machine": "", "source": ""}
    return who | about | {"printer": panel.settings.printer is not None}


@router.get("/metrics", response_class=Response)
async def prometheus(panel: PanelContext, _: Anyone) -> Response:
    return Response(metrics(panel.live_status()), media_type=CONTENT_TYPE_LATEST)


def create_app(context: Context) -> Guard:
    app = bare_app(context)
    parts = (
        *(login_routes, deposit_routes, note_routes, machine_routes, printer_routes),
        *(review_routes, check_routes, card_routes, teaching_routes, tray_routes),
    )
    routers = [router, *(part.router for part in parts)]
    if context.demo:
        routers.append(demo_routes.router)
    for routes in routers:
        app.include_router(routes)
    app.mount("/", StaticFiles(directory=STATIC, html=True))
    return Guard(app, context.settings)
