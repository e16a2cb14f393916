"""The receipt printer."""

from typing import Any

from fastapi import APIRouter, HTTPException

from counterd.host.front_desk import LONGEST_ERRAND_S, MOST_IN_LINE
from counterd.panel.context import Anyone, PanelContext
from counterd.panel.messages import RunCommand

router = APIRouter(prefix="/api")


@router.post("/receipts/{batch}")
async def print_receipt(batch: int, panel: PanelContext, person: Anyone) -> dict[str, Any]:
    """Print a batch on the receipt printer. `printed` is false if it was sent and the printer reports no status."""
    wish = RunCommand(name="print", arguments={"batch": batch}, operator=person.name, role=person.role)
    reply = (await panel.link.ask(wish, MOST_IN_LINE * LONGEST_ERRAND_S)).reply
    if reply["outcome"] == "in_doubt":
        raise HTTPException(409, reply["message"])
    return {"sent": True, "printed": reply["outcome"] == "printed", "message": reply["message"]}
