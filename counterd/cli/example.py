import sys
from typing import Annotated

from typer import Argument

from counterd.cli.output import say
from counterd.config import EXAMPLES
from counterd.errors import InputError

PURPOSES = {
    "machine.yaml": "a real machine's configuration, with every setting",
    "basic.yaml": "one face, three lights, a stacker and a reject pocket",
    "single-pocket.yaml": "no gate: it stops with the doubtful note on top",
    "acceptor.yaml": "a narrow path, short edge first",
    "sorter.yaml": "both faces, colour, ultraviolet, magnetism and thickness; five pockets",
    "simulation.yaml": "the settings of the simulated machine",
    "serials.yaml": "where serial numbers lie, for teach --serials",
    "counterd.service": "the systemd unit",
    "counterd-ship.service": "the unit that delivers a machine's log to its office",
    "counterd-office.service": "the unit of an office",
    "counterd.sysusers": "the service's user, for systemd-sysusers",
    "70-counterd.rules": "udev rules that name the devices",
}


def example(
    name: Annotated[str | None, Argument(help="The file to print; without it, a list.", metavar="NAME")] = None,
) -> None:
    """Print an example configuration or systemd file.

    For instance: counterd example machine.yaml > machine.yaml
    """
    if name is None:
        for each, purpose in PURPOSES.items():
            say(f"{each:<25}{purpose}")
    elif name in PURPOSES:
        sys.stdout.buffer.write(next(EXAMPLES.glob(f"*/{name}")).read_bytes())
    else:
        raise InputError(f"{name}: the examples are {', '.join(PURPOSES)}")
