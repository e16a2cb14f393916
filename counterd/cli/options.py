"""Options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option


def batch_number(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,14}", text):
        raise BadParameter("a batch number is a whole number from 1, of at most 15 digits")
    return int(text)


Pack = Annotated[
    str, Option("--pack", help="A shipped pack (USD, EUR, KRW, MXN, XTS, XTS-SORTER) or a pack file.", metavar="PACK")
]
Dpi = Annotated[
    int | None, Option("--dpi", min=25, max=2400, help="The pictures are to scale, at this resolution.", metavar="N")
]
Json = Annotated[bool, Option("--json", help="Print JSON Lines and nothing else.")]
ScratchState = Annotated[Path | None, Option("--state", help="Keep the audit log in this folder.", metavar="DIR")]
OptionalConfig = Annotated[
    Path | None, Option("--config", help="A configuration; see counterd example.", metavar="FILE")
]
Machine = Annotated[
    str | None,
    Option("--machine", help="A simulated machine: basic, single-pocket, acceptor or sorter.", metavar="NAME"),
]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same simulated notes.", metavar="N")]
Rate = Annotated[float | None, Option(min=1, max=100_000, help="Notes a minute.", metavar="NPM")]
Config = Annotated[Path, Option("--config", help="The machine's configuration file.", metavar="FILE")]
MachineState = Annotated[Path | None, Option("--state", help="In place of the configuration's state.", metavar="DIR")]
TruthFile = Annotated[
    Path | None, Option(help="Write what the simulator really fed, and where it landed.", metavar="FILE")
]
Serials = Annotated[bool, Option("--serials", help="Read serial numbers, at 200 dpi.")]
WatchList = Annotated[
    Path | None, Option(help="Reject the serials in this CSV file; implies --serials.", metavar="FILE")
]
