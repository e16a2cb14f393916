import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from counterd.cli import options
from counterd.cli.output import say
from counterd.config import read_config, state_of
from counterd.errors import InputError
from counterd.panel.users import User, Users, user_name

app = typer.Typer(help="Manage the panel's logins. Changes take effect at once.", no_args_is_help=True)
Machine = Annotated[
    Path | None, Option("--config", help="The machine's configuration, which names its state.", metavar="FILE")
]
Name = Annotated[str, Argument(help="The login's name.", metavar="NAME")]


class Role(StrEnum):
    OPERATOR = "operator"
    SUPERVISOR = "supervisor"
    AUDITOR = "auditor"


def _ask_password() -> str:
    if sys.stdin.isatty():
        return typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    return sys.stdin.readline().rstrip("\r\n")


def _existing(name: str, folder: Path) -> tuple[str, Users]:
    users = Users.read(folder)
    if name.lower() not in users.users:
        raise InputError(f"there is no user {name}")
    return name.lower(), users


@app.command()
def add(
    name: Name,
    role: Annotated[Role, Option(help="What the user may do.")],
    config: Machine = None,
    state: options.MachineState = None,
) -> None:
    """Add a login. The password is asked for, or read from standard input."""
    name, folder = user_name(name), state_of(read_config(config), state)
    users = Users.read(folder)
    if name in users.users:
        raise InputError(f"there is a user {name} already")
    users.users[name] = User.create(role.value, _ask_password())
    users.write(folder)
    say(f"Added {name} as {role}.")


@app.command()
def password(name: Name, config: Machine = None, state: options.MachineState = None) -> None:
    """Change a password, which also logs that user out."""
    name, users = _existing(name, folder := state_of(read_config(config), state))
    users.users[name] = User.create(users.users[name].role, _ask_password())
    users.write(folder)
    say(f"Changed the password of {name}.")


@app.command()
def remove(name: Name, config: Machine = None, state: options.MachineState = None) -> None:
    """Remove a login."""
    name, users = _existing(name, folder := state_of(read_config(config), state))
    del users.users[name]
    users.write(folder)
    say(f"Removed {name}.")


@app.command("list")
def list_users(config: Machine = None, state: options.MachineState = None) -> None:
    """Show the logins and their roles."""
    for name, user in sorted(Users.read(state_of(read_config(config), state)).users.items()):
        say(f"{name}  {user.role}")
