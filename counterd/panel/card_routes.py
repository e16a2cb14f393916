"""What is prepared before a stack of deposits is fed: the amounts expected, and the header cards."""

import asyncio
import json
from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from counterd.errors import InputError
from counterd.host.card_sheets import Paper, cards_pdf
from counterd.host.deposit_table import DepositTable, read_expected
from counterd.ledger.tally import add_to
from counterd.machine.commands.base import AT_THE_MACHINE
from counterd.machine.commands.expecting import MOST_AT_ONCE
from counterd.money import Amounts, as_text
from counterd.panel.context import Anyone, PanelContext, needs
from counterd.panel.messages import RunCommand
from counterd.panel.uploads import uploaded

router = APIRouter(prefix="/api", dependencies=[needs(*AT_THE_MACHINE)])
MOST_CARDS = 600
PART_BYTES = 30_000  # well within a line of the link to the daemon
_one_pdf_at_a_time, _one_table_at_a_time = asyncio.Lock(), asyncio.Lock()
Deposits = dict[str, dict[str, str]]


class Cards(BaseModel):
    references: list[str]
    paper: Paper = Paper.A4
    both_sides: bool = Field(True, description="Without backs, the cards need a laser printer.")


@router.post("/cards", response_class=Response)
async def cards(wanted: Cards) -> Response:
    """Header cards to print, as a PDF."""
    if len(wanted.references) > MOST_CARDS:
        raise InputError(f"the panel makes at most {MOST_CARDS} cards at a time; the command counterd cards makes more")
    async with _one_pdf_at_a_time:  # the PDF library does not bear threads
        pdf = await asyncio.to_thread(cards_pdf, wanted.references, wanted.paper, both_sides=wanted.both_sides)
    return Response(pdf, media_type="application/pdf")


@router.post("/expected/file")
async def expected_file(panel: PanelContext, person: Anyone, request: Request, load: bool = False) -> dict[str, Any]:
    """What a CSV file of expected amounts says. The body is the file itself. With `load`, it replaces the list."""
    status, content = panel.live_status(), await request.body()
    counted = status["setup"]["currency"]
    usual = [counted] if counted else {value.split()[-1] for value in status["pack"]["values"]}
    async with _one_table_at_a_time:
        table = await asyncio.to_thread(_read, content, list(usual))
        deposits = {reference: as_text(amounts) for reference, amounts in table.expected.items()}
        for number, part in enumerate(_parts(deposits) if load else ()):
            arguments = {"deposits": part, "clear": number == 0}
            await panel.link.ask(RunCommand(name="expect", arguments=arguments, operator=person.name, role=person.role))
    totals: Amounts = {}
    for amounts in table.expected.values():
        add_to(totals, amounts)
    return {
        "columns": table.columns,
        "deposits": [{"reference": reference, "expected": amounts} for reference, amounts in deposits.items()],
        "totals": as_text(totals),
        "left_out": table.left_out,
    }


def _read(content: bytes, usual: list[str]) -> DepositTable:
    with uploaded(content) as path:
        try:
            return read_expected(path, usual)
        except InputError as error:
            raise InputError(str(error).removeprefix(f"{path}, ")) from None


def _parts(deposits: Deposits) -> Iterator[Deposits]:
    part: Deposits = {}
    size = 0
    for reference, amounts in deposits.items():
        if len(part) == MOST_AT_ONCE or size > PART_BYTES:
            yield part
            part, size = {}, 0
        part[reference] = amounts
        size += len(json.dumps([reference, amounts]))
    yield part
