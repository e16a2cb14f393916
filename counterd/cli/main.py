import sys

import typer

from counterd.cli import (
    audit,
    bench,
    calibrate,
    capture,
    check,
    count,
    demo,
    evaluate,
    explain,
    run,
    simulate,
    teach,
    user,
)
from counterd.cli.output import complain, configure_logging
from counterd.errors import InputError

app = typer.Typer(
    help="An open controller for banknote-counting machines.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(demo.demo, run.run, simulate.simulate, count.count),
    *(calibrate.calibrate, capture.capture, teach.teach, evaluate.evaluate, explain.explain),
    *(check.check, bench.bench),
):
    app.command()(command)
app.add_typer(audit.app, name="audit")
app.add_typer(user.app, name="user")


def run_app(commands: typer.Typer) -> None:
    configure_logging()
    try:
        commands()
    except InputError as error:
        complain(error)
        sys.exit(2)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else error)
        sys.exit(2)


def main() -> None:
    run_app(app)
