"""The machine: its status, its commands, and what an operator needs from the log."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Body, Header, Query, Response
from fastapi.responses import StreamingResponse

from counterd.errors import InputError
from counterd.ledger.pockets import place_text
from counterd.machine.commands import COMMANDS, Command
from counterd.machine.workshop import pack_sources
from counterd.panel.context import Anyone, Log, PanelContext, needs
from counterd.panel.messages import ListPacks, RunCommand
from counterd.panel.pack_facts import about_pack
from counterd.verdict.reasons import TO_REVIEW, Reason

router = APIRouter(prefix="/api", dependencies=[needs("operator", "supervisor", "auditor")])
HEARTBEAT_S = 0.7
MOST_SERIALS = 50
MOST_REJECTS = 120
RecordNumber = Annotated[int, Query(ge=0, lt=2**62)]
RepeatKey = Annotated[
    str | None,
    Header(alias="Idempotency-Key", max_length=100, description="However often it is sent, the command acts once."),
]


@router.get("/status")
async def status(panel: PanelContext) -> dict[str, Any]:
    """State, faults, totals, pockets and settings."""
    return panel.live_status()


@router.get("/events", response_class=StreamingResponse)
async def events(panel: PanelContext, person: Anyone) -> StreamingResponse:
    """Server-sent events: the whole status on each change, and at least once a second while the machine answers."""

    async def stream() -> AsyncIterator[str]:
        # Each client is sent only the newest status, so one that stalls holds nothing up and queues nothing.
        last, sent_s = None, 0.0
        yield "retry: 1000\n\n"
        while panel.sessions.still_admits(person):
            now = panel.link.status
            if now and (now != last or time.monotonic() - sent_s > HEARTBEAT_S):
                last, sent_s = now, time.monotonic()
                yield f"data: {json.dumps(now)}\n\n"
            await asyncio.sleep(0.1)

    return StreamingResponse(stream(), media_type="text/event-stream")


def _add_command(name: str, model: type[Command]) -> None:
    async def run(
        panel: PanelContext, person: Anyone, response: Response, key: RepeatKey = None, arguments: Any = None
    ) -> dict[str, Any]:
        given = arguments.model_dump(mode="json", exclude_unset=True) if arguments else {}
        wish = RunCommand(name=name, arguments=given, operator=person.name, role=person.role, key=key)
        report = await panel.link.ask(wish)
        if report.repeated:
            response.headers["Idempotent-Replayed"] = "true"
        return report.reply

    run.__annotations__["arguments"] = Annotated[model | None, Body()]
    router.post(f"/commands/{name}", name=name, description=model.__doc__, dependencies=[needs(*model.roles)])(run)


for command in COMMANDS.items():
    _add_command(*command)


@router.get("/packs")
async def packs(panel: PanelContext) -> dict[str, Any]:
    """The names that the pack command takes."""
    return (await panel.link.ask(ListPacks())).reply


@router.get("/packs/values")
def pack_values(panel: PanelContext, name: str) -> dict[str, Any]:
    """The values that the pack of this name knows."""
    source = pack_sources(panel.state).get(name)
    about = about_pack(source) if source else {"problem": "there is no pack of that name"}
    if "problem" in about:
        raise InputError(about["problem"])
    return {"values": about["values"]}


@router.get("/rejects")
def rejects(panel: PanelContext, log: Log) -> list[dict[str, Any]]:
    """The latest rejected notes that are still in their pockets, top first."""
    status = panel.live_status()
    pockets = [pocket for pocket in status["pockets"] if pocket["rejected"]]
    notes = [note for pocket in pockets for note in log.rejects_in(pocket["name"], pocket["since"], MOST_REJECTS)]
    # Of those that had to be put back in the hopper, only the one at which the feed now stands is still there.
    stood_at = max((note.seq for note in notes), default=0) if status["advice"]["step"] == "put_back" else 0
    notes = [note for note in notes if not note.record.put_back or note.seq == stood_at]
    return [
        note.flat()
        | {
            "advice": Reason(note.record.reason or "").advice,
            "suspicious": note.record.reason in TO_REVIEW,
            "where": place_text(note.record),
        }
        for note in sorted(notes, key=lambda note: -note.seq)[:MOST_REJECTS]
    ]


@router.get("/serials")
def serials(log: Log, batch: RecordNumber, unsure: bool = False, before: RecordNumber = 0) -> list[dict[str, Any]]:
    """A batch's notes that have a serial, or only those in which a ? remains: the latest 50 `before` that record."""
    return [
        log.shown(note) | {"corrections": [x.flat() for x in log.corrections(note)], "where": place_text(note.record)}
        for note in log.with_serials(batch, unsure=unsure, before=before, limit=MOST_SERIALS)
    ]
