import sys
from importlib import import_module

import typer

from counterd.cli.output import complain, configure_logging
from counterd.errors import CheckError, InputError

# Each is a module of this package, with a function of its own name or a group of commands named `app`.
COMMANDS = (
    *("demo", "run", "simulate", "count"),
    *("calibrate", "capture", "teach", "evaluate", "explain"),
    *("tray", "tray-model"),
    *("audit", "check", "bench", "soak", "user"),
)


def build_app(names: tuple[str, ...]) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(help="An open controller for banknote-counting machines.")(lambda: None)
    for name in names:
        module = import_module(f"counterd.cli.{name.replace('-', '_')}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command()(getattr(module, name))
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
