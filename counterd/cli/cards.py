from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from counterd.cli.output import say
from counterd.errors import InputError
from counterd.files import check_writable, write_whole
from counterd.host.card_sheets import Paper, cards_pdf, printing_advice
from counterd.host.deposit_table import read_references


def cards(
    references: Annotated[
        list[str] | None, Argument(help="A card is made for each.", metavar="[REFERENCE]...", show_default=False)
    ] = None,
    table: Annotated[
        Path | None, Option("--from", help="A CSV file with a column of references.", metavar="FILE")
    ] = None,
    output: Annotated[Path, Option("--output", "-o", help="The file to write.", metavar="FILE")] = Path("cards.pdf"),
    paper: Annotated[Paper, Option(case_sensitive=False, help="The size of the printer's paper.")] = Paper.A4,
    one_side: Annotated[bool, Option("--one-side", help="Leave out the backs. It needs a laser printer.")] = False,
) -> None:
    """Make header cards to print. In the hopper, each ends one deposit and begins the next."""
    if output.suffix.lower() != ".pdf" and output.is_file():
        raise InputError(f"{output}: this file exists and is no PDF; name another")
    check_writable(output)
    wanted = [*(references or []), *(read_references(table) if table else [])]
    if not wanted:
        raise InputError(f"{table}: it holds no reference" if table else "name some references, or give --from FILE")
    write_whole(output, cards_pdf(wanted, paper, both_sides=not one_side))
    say(f"{output} holds {len(wanted):,} card{'s' * (len(wanted) > 1)}. {printing_advice(both_sides=not one_side)}")
