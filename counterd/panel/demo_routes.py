"""The simulator's controls. Only the demo has them."""

import asyncio
import tempfile
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Request
from PIL import Image

from counterd.imaging.note_files import read_note
from counterd.panel.context import PanelContext
from counterd.panel.messages import Simulate
from counterd.panel.uploads import uploaded

router = APIRouter(prefix="/api/demo")
_one_picture_at_a_time = asyncio.Lock()


@router.post("/do")
async def act(panel: PanelContext, action: Annotated[str, Body(embed=True, max_length=100)]) -> None:
    """A line as `counterd simulate` takes it, such as "load 100", "forge" or "jam"."""
    await panel.link.ask(Simulate(action=action))


@router.post("/picture")
async def picture(panel: PanelContext, request: Request) -> None:
    """Put a picture in the hopper. The body is the file itself."""
    async with _one_picture_at_a_time:
        with tempfile.TemporaryDirectory() as folder:
            prepared = await asyncio.to_thread(_prepare, await request.body(), Path(folder))
            await panel.link.ask(Simulate(picture=str(prepared)))


def _prepare(content: bytes, folder: Path) -> Path:
    """Decoding and cutting out are done here, so that the daemon is left a small, clean file."""
    with uploaded(content) as upload:
        note = Image.fromarray(read_note(upload).visible)
    note.thumbnail((640, 640))
    note.save(prepared := folder / "note.png")
    return prepared
