import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from counterd.cli.output import say
from counterd.errors import InputError

FOLDER = Path(__file__).parent.parent / "examples"  # links to the repository's config and systemd; copies in a wheel
PURPOSES = {
    "machine.yaml": "a real machine's configuration, with every setting",
    "simulation.yaml": "the settings of the simulated machine",
    "serials.yaml": "where serial numbers lie, for teach --serials",
    "counterd.service": "the systemd unit",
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
            say(f"{each:<19}{purpose}")
    elif name in PURPOSES:
        sys.stdout.buffer.write(next(FOLDER.glob(f"*/{name}")).read_bytes())
    else:
        raise InputError(f"{name}: the examples are {', '.join(PURPOSES)}")
