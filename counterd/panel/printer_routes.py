"""The receipt printer."""

import asyncio
from typing import Any

from fastapi import APIRouter, HTTPException

from counterd.audit.reader import read_log
from counterd.errors import InputError
from counterd.host.printer import send_to_printer
from counterd.host.receipt import receipt
from counterd.panel.context import PanelContext, needs

router = APIRouter(prefix="/api", dependencies=[needs("operator", "supervisor", "auditor")])
PATIENCE_S = 5
# Requests wait here and not in threads, so a stalled printer holds one thread at most.
_one_receipt_at_a_time = asyncio.Lock()


@router.post("/receipts/{batch}")
async def print_receipt(batch: int, panel: PanelContext) -> dict[str, Any]:
    """Print a batch on the receipt printer. `printed` is false if it was sent and the printer reports no status."""
    printer = panel.settings.printer
    if printer is None:
        raise HTTPException(409, "no receipt printer is configured")

    def make_and_send() -> dict[str, Any]:
        with read_log(panel.state) as log:
            content = receipt(log, batch, printer.columns)
        try:
            delivery = send_to_printer(printer.device, content, printer.baud)
        except InputError as error:
            raise HTTPException(409, str(error)) from None
        return {"sent": True, "printed": delivery.printed, "message": delivery.message}

    try:
        await asyncio.wait_for(_one_receipt_at_a_time.acquire(), PATIENCE_S)
    except TimeoutError:
        raise HTTPException(409, "the printer is busy with another receipt; nothing was printed") from None
    try:
        return await asyncio.to_thread(make_and_send)
    finally:
        _one_receipt_at_a_time.release()
