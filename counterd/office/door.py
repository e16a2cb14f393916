"""The port at which machines deliver their logs. It serves nothing else, and nothing without a credential."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from counterd.errors import first_problem
from counterd.office import logs, orders
from counterd.office.database import Database, UnreachableError
from counterd.office.enrolling import machine_with
from counterd.office.intake import Intake
from counterd.office.parcels import LARGEST_FILE, LARGEST_PARCEL, Parcel, RefusedLogError

log = structlog.get_logger()
# More would only share one interpreter, and keep the pages waiting for it.
AT_WORK = 3
Work = Callable[[Request, str, bytes], Response]


class Door:
    def __init__(self, database: Database) -> None:
        self._database, self._working = database, asyncio.Semaphore(AT_WORK)
        self.app = Starlette(
            routes=[
                Route("/v1/position", self._guarded(self._position)),
                Route("/v1/hashes/{after:int}", self._guarded(self._hashes)),
                Route("/v1/parcels", self._guarded(self._take, LARGEST_PARCEL), methods=["POST"]),
                Route("/v1/files/{sha256}", self._guarded(self._take_file, LARGEST_FILE), methods=["PUT"]),
                Route("/v1/files/{sha256}", self._guarded(self._give_file)),
            ]
        )

    def _guarded(self, work: Work, largest: int = 0) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            try:
                name = await self._admit(request, largest)
                body = await request.body()
                async with self._working:
                    return await asyncio.to_thread(work, request, name, body)
            except RefusedLogError as refusal:
                log.warning("a log is refused", cause=str(refusal))
                return PlainTextResponse(str(refusal), 409)
            except UnreachableError as error:
                log.warning("the database does not answer", cause=str(error))
                return PlainTextResponse("the office's database does not answer", 503)
            except ClientDisconnect:
                return PlainTextResponse("the body was cut short", 400)

        return endpoint

    async def _admit(self, request: Request, largest: int) -> str:
        secret = request.headers.get("authorization", "").removeprefix("Bearer ")
        name = await asyncio.to_thread(machine_with, self._database, secret)
        if name is None:
            raise HTTPException(401, "the office does not know this credential; it was revoked or replaced")
        request.state.connection.join(name)
        if "transfer-encoding" in request.headers:
            raise HTTPException(411, "send a Content-Length")
        if int(request.headers.get("content-length", 0)) > largest:
            raise HTTPException(413, f"too large: the limit is {largest:,} bytes")
        return name

    def _position(self, _: Request, name: str, __: bytes) -> Response:
        return Response(Intake(self._database, name).position().model_dump_json(), media_type="application/json")

    def _hashes(self, request: Request, name: str, _: bytes) -> Response:
        return JSONResponse(Intake(self._database, name).hashes(min(request.path_params["after"], 2**62)))

    def _take(self, _: Request, name: str, body: bytes) -> Response:
        try:
            parcel = Parcel.model_validate_json(body)
        except ValidationError as error:
            raise HTTPException(422, f"not a parcel that this office knows ({first_problem(error)})") from None
        return Response(Intake(self._database, name).take(parcel).model_dump_json(), media_type="application/json")

    def _take_file(self, request: Request, name: str, body: bytes) -> Response:
        Intake(self._database, name).take_file(_sha256(request), body)
        return Response(status_code=204)

    def _give_file(self, request: Request, name: str, _: bytes) -> Response:
        with self._database.reading() as db:
            content = orders.file_for(db, logs.named(db, name), _sha256(request))
        if content is None:
            raise HTTPException(404, "no order for this machine names that file")
        return Response(content, media_type="application/octet-stream")


def _sha256(request: Request) -> str:
    if not request.path_params["sha256"].isalnum():
        raise HTTPException(404, "there is no such file")
    return request.path_params["sha256"]
