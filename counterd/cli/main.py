import sys
from importlib import import_module
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from counterd.cli.output import complain, configure_logging, say
from counterd.errors import CheckError, InputError

# Each is a module of this package, with a function of its own name or a group of commands named `app`.
COMMANDS = (
    *("demo", "run", "simulate", "count", "cards"),
    *("calibrate", "capture", "group", "teach", "evaluate", "accept", "explain"),
    *("example", "check", "bench", "soak"),
    *("tray", "tray-model", "audit", "office", "user"),
)


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"counterd {version('counterd')}")
        raise typer.Exit


def _counterd(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    """An open controller for banknote-counting machines.

    To see it work, run counterd demo. Each command has its own --help, and exits 0 when done, 1 when a check failed,
    and 2 for bad usage or input.
    """


class _EachOptionOnce(TyperCommand):
    """Or the last of two values would win in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            if given.count(option) > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                ctx.fail(f"{option.opts[-1]} is given twice, and takes one value")
        return super().parse_args(ctx, args)


def build_app(names: tuple[str, ...]) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_counterd)
    for name in names:
        module = import_module(f"counterd.cli.{name.replace('-', '_')}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command()(getattr(module, name))
    for group in (app, *(each.typer_instance for each in app.registered_groups if each.typer_instance)):
        for command in group.registered_commands:
            command.cls = _EachOptionOnce
    return app


def run_app(commands: typer.Typer) -> None:
    configure_logging()
    try:
        commands()
    except InputError as error:
        complain(error)
        sys.exit(2)
    except CheckError as error:
        complain(error)
        sys.exit(1)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else error)
        sys.exit(2)


def main() -> None:
    # Only the command asked for is imported: the auditor's tools should not wait for the network's libraries.
    run_app(build_app(tuple(name for name in COMMANDS if [name] == sys.argv[1:2]) or COMMANDS))
