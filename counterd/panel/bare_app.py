"""A web application with counterd's answers to errors, and no routes yet."""

from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from counterd.errors import InputError, word_problem
from counterd.panel.link import RefusedByMachineError

STATIC = Path(__file__).with_name("static")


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


def bare_app(context: object) -> FastAPI:
    # The interactive documentation pages would load their scripts from the network.
    app = FastAPI(title="counterd", version=version("counterd"), docs_url=None, redoc_url=None)
    app.state.context = context
    for kind in (InputError, RequestValidationError, OverflowError):
        app.add_exception_handler(kind, _bad_input)
    app.add_exception_handler(RefusedByMachineError, _refused)
    app.add_exception_handler(ClientDisconnect, _gone)
    return app
