"""The tray. A photo is read here and not kept; only what the operator confirms reaches the daemon."""

import asyncio
from base64 import b64encode
from functools import cache
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request

from counterd.money import amount_text
from counterd.panel.context import needs
from counterd.panel.uploads import uploaded
from counterd.tray.model_file import DETECTORS, SECOND_LOOK, load_model
from counterd.tray.pieces import IN_CIRCULATION
from counterd.tray.reading import TrayReader, read_photo
from counterd.tray.showing import as_json, marked_jpeg

router = APIRouter(prefix="/api/tray", dependencies=[needs("operator", "supervisor")])
_one_photo_at_a_time = asyncio.Lock()
_loaded = cache(load_model)
PATIENCE_S = 60


@router.get("/pieces")
async def pieces() -> list[dict[str, str]]:
    """What the tray command takes, besides the notes of the loaded pack."""
    return [{"currency": x.currency, "value": amount_text(x.value), "kind": x.kind} for x in IN_CIRCULATION]


@router.post("/photo")
async def photo(request: Request, currency: Annotated[str, Query(max_length=3)] = "") -> dict[str, Any]:
    """As `counterd tray --json`, with the marked-up picture. The body is the file itself. It changes no total."""
    try:
        async with asyncio.timeout(PATIENCE_S), _one_photo_at_a_time:
            return await asyncio.to_thread(_read, await request.body(), currency.upper())
    except TimeoutError:
        raise HTTPException(503, "the photo took too long; try again") from None


def _read(content: bytes, currency: str) -> dict[str, Any]:
    models = _loaded(DETECTORS[0], "detector"), _loaded(SECOND_LOOK, "second look")
    reader = TrayReader(*models, [currency] if currency else [])
    with uploaded(content) as path:
        picture, scale = read_photo(path)
    reading = reader.read(picture)
    marked = b64encode(marked_jpeg(picture, reading, 1000, numbers_only=True)).decode()
    return as_json(reading, scale) | {"picture": f"data:image/jpeg;base64,{marked}"}
