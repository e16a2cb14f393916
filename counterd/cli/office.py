import asyncio
import getpass
import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Exit, Option

from counterd.cli import options
from counterd.cli.output import complain, configure_logging, json_line, progress_bars, say
from counterd.errors import InputError
from counterd.files import whole_file

if TYPE_CHECKING:
    from counterd.office.database import Database

# Each command imports what it needs: the shipper runs on a small computer, and has no use for the database's libraries.
app = typer.Typer(help="Keep many machines' logs in one database.", no_args_is_help=True)
PAGES_PORT, MACHINES_PORT = 8470, 8471
Url = Annotated[
    str | None,
    Option(
        "--database",
        envvar="COUNTERD_DATABASE",
        help="Such as postgresql://USER@HOST/NAME. By default a SQLite file in the office's folder.",
        metavar="URL",
    ),
]
Folder = Annotated[
    Path | None,
    Option(
        "--state",
        envvar="COUNTERD_OFFICE",
        help="The office's folder, for its logins and its key. By default ~/.local/share/counterd/office.",
        metavar="DIR",
    ),
]
Name = Annotated[str, Argument(help="The machine's name, as in its configuration.", metavar="NAME")]
Output = Annotated[Path | None, Option("--output", "-o", help="In place of standard output.", metavar="FILE")]
Day = Annotated[str | None, Option(help="Such as 2026-03-31: the day on which a deposit was opened.", metavar="DATE")]


class Table(StrEnum):
    DEPOSITS = "deposits"


def folder_of(state: Path | None) -> Path:
    return state or Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "counterd/office"


@contextmanager
def opened(database: str | None, state: Path | None, *, create: bool = False) -> Iterator["Database"]:
    from counterd.office.database import connect, database_url
    from counterd.office.intake import bring_up_to_date

    with closing(connect(database_url(database, folder_of(state)), create=create)) as office:
        bring_up_to_date(office)
        yield office


@app.command()
def serve(
    database: Url = None,
    state: Folder = None,
    address: Annotated[
        str, Option(help="Of the pages. Any but this computer's own needs a certificate.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="Of the pages.", metavar="N")] = PAGES_PORT,
    name: Annotated[list[str] | None, Option(help="What browsers call this computer. It repeats.")] = None,
    tls_certificate: Annotated[Path | None, Option(help="For the pages.", metavar="FILE")] = None,
    tls_key: Annotated[Path | None, Option(help="That certificate's key.", metavar="FILE")] = None,
    machines_address: Annotated[
        str, Option(help="Where machines deliver their logs. 0.0.0.0 is every address of this computer.")
    ] = "127.0.0.1",
    machines_port: Annotated[int, Option(min=0, max=65535, help="Its port.", metavar="N")] = MACHINES_PORT,
) -> None:
    """Serve the pages, and take in the machines' logs."""
    from counterd.office.server import pages_settings, run_office

    pages = pages_settings(address, port, name or [], tls_certificate, tls_key)
    configure_logging(logging.INFO, queued=True)
    with opened(database, state, create=True) as office:
        run_office(office, folder_of(state), pages, (machines_address, machines_port))


@app.command("import")
def import_logs(
    states: Annotated[list[Path], Argument(help="Machines' state folders, or their backups.", metavar="STATE...")],
    database: Url = None,
    state: Folder = None,
    name: Annotated[
        str | None, Option("--as", help="Hold a new log under this name, in place of its own.", metavar="NAME")
    ] = None,
    json: options.Json = False,
) -> None:
    """Copy and verify what is new in these logs. Exits 1 if one does not extend what the office holds."""
    from counterd.office.database import UnreachableError
    from counterd.office.importing import import_log
    from counterd.office.parcels import RefusedLogError

    if name and len(states) > 1:
        raise InputError("--as names one log")
    status = 0
    with opened(database, state, create=True) as office, progress_bars() as progress:
        for path in states:
            try:
                done = import_log(office, path, name, progress)
            except UnreachableError:
                raise
            except (RefusedLogError, InputError) as error:
                refused = isinstance(error, RefusedLogError)
                complain(f"{path} is refused. {error}" if refused else error)
                status = max(status, 1 if refused else 2)
                continue
            if json:
                json_line(type="import", state=str(path), **vars(done))
                continue
            say(f"{done.machine}: {done.new:,} new records are verified, and the office has {done.records:,}.")
            for alert in done.alerts:
                say(f"{done.machine}: {alert}", "yellow")
    raise Exit(status)


@app.command()
def export(
    form: Annotated[Table, Option("--format", help="A row for each machine, batch and currency.")] = Table.DEPOSITS,
    database: Url = None,
    state: Folder = None,
    output: Output = None,
    since: Day = None,
    until: Day = None,
    machine: Annotated[str | None, Option(help="Only this machine's.", metavar="NAME")] = None,
) -> None:
    """Print the deposits of all machines as CSV."""
    from counterd.office.overview import Overview, Wanted

    with opened(database, state) as office, office.reading() as db:
        _write(Overview(db).sheet(Wanted(since, until, machine)), output)


def _write(lines: Iterator[str], output: Path | None) -> None:
    content = (line.encode(errors="replace") for line in lines)
    if output is None:
        sys.stdout.buffer.writelines(content)
        return
    if output.suffix in (".db", ".pem") and output.exists():
        raise InputError(f"{output}: this is a database or a key, and is not written over")
    with whole_file(output) as file:
        file.writelines(content)


@app.command()
def enrol(
    name: Name,
    url: Annotated[str, Option(help="At which the machine reaches the office, such as https://office.example:8471.")],
    output: Annotated[Path, Option("--output", "-o", help="The file to take to the machine.", metavar="FILE")],
    database: Url = None,
    state: Folder = None,
    replace: Annotated[bool, Option("--replace", help="End the machine's earlier credential.")] = False,
) -> None:
    """Make the credential with which a machine delivers its log."""
    from counterd.office import enrolling

    with opened(database, state, create=True) as office:
        enrolling.enrol(office, folder_of(state), name, url, output, replace=replace)
    say(f"Enrolled {name}. Move {output} to that machine, and name it in its configuration as office.credential.")


@app.command()
def revoke(name: Name, database: Url = None, state: Folder = None) -> None:
    """End a machine's credential. Its records stay."""
    from counterd.office import enrolling

    with opened(database, state) as office:
        enrolling.revoke(office, name)
    say(f"{name} can deliver nothing more.")


@app.command()
def ship(
    config: options.Config,
    state: options.MachineState = None,
    once: Annotated[bool, Option("--once", help="Catch up and exit, with 1 if that fails.")] = False,
    every: Annotated[float, Option(min=0.05, max=30, help="Seconds between deliveries.", metavar="S")] = 5,
) -> None:
    """On a machine, deliver its log. It also fetches what the office has published."""
    os.nice(19)  # before the slow imports: the verdict path must win every contest for a core
    from counterd.config import read_config, state_of
    from counterd.office.credentials import read_credential
    from counterd.office.shipper import Shipper, ship_for_ever

    settings = read_config(config)
    if settings.office is None:
        raise InputError(f"{config}: it has no section office, which names the credential from counterd office enrol")
    credential, folder = read_credential(settings.office.credential), state_of(settings, state)
    if once:
        with closing(Shipper(folder, credential)) as shipper:
            shipper.catch_up()  # only a delivery with nothing new shows that records are missing at the end
            say(f"The office has all {shipper.catch_up():,} records of {credential.machine}.")
        return
    configure_logging(logging.INFO, queued=True)
    with suppress(KeyboardInterrupt):
        ship_for_ever(folder, credential, every)


@app.command()
def publish(
    pack: Annotated[
        list[str] | None, Option(help="A pack's file, or a shipped one. It repeats, or takes USD,EUR.")
    ] = None,
    watch_list: Annotated[Path | None, Option(help="A CSV file of serial numbers.", metavar="FILE")] = None,
    no_watch_list: Annotated[bool, Option("--no-watch-list", help="Withdraw the office's watch list.")] = False,
    database: Url = None,
    state: Folder = None,
) -> None:
    """Offer a pack or a watch list to every machine. Each takes it between deposits, if it fits."""
    from counterd.office import publishing
    from counterd.verdict.pack_set import load_packs, split_names

    if not (pack or watch_list or no_watch_list) or (watch_list and no_watch_list):
        raise InputError("say what to publish: --pack, and either --watch-list or --no-watch-list")
    by, given = getpass.getuser(), []
    with opened(database, state) as office, office.writing() as db:
        if pack:
            given.append(publishing.publish_pack(db, load_packs(split_names(pack)), by))
        if watch_list:
            given.append(publishing.publish_watch_list(db, watch_list, watch_list.name, by))
        if no_watch_list:
            given.append(publishing.withdraw_watch_list(db, by))
    for order in given:
        say(f"Published: {order.title}. counterd office status shows which machines have taken it.")


@app.command()
def status(database: Url = None, state: Folder = None, json: options.Json = False) -> None:
    """Show each machine, the alerts and what was published. Exits 1 while a log is refused or an alert stands."""
    from counterd.office.health import fleet

    with opened(database, state) as office, office.reading() as db:
        now = fleet(db)
    standing = [alert for alert in now["alerts"] if alert["outcome"] is None]
    if json:
        json_line(type="office", **now)
    else:
        for each in now["machines"]:
            pack = each["pack"] and (each["pack"]["name"] or each["pack"]["sha256"][:12])
            heard = f", last heard at {each['heard'][:19].replace('T', ' ')}" if each["heard"] else ""
            say(f"{each['machine']}: {each['state']}, {each['records']:,} records, pack {pack or 'unknown'}{heard}")
            for problem in each["problems"]:
                say(f"  {problem}", "yellow")
        for order in now["published"]:
            say(f"Published {order['title']}: {len(order['taken'])} took it, and {len(order['waiting'])} have yet to.")
            for machine, cause in order["declined"].items():
                say(f"  {machine} declined it: {cause}", "yellow")
        for alert in standing:
            say(f"Alert {alert['id']}, {alert['machine']}: {alert['text']}.", "red")
    raise Exit(int(bool(standing) or any(each["state"] == "refused" for each in now["machines"])))


@app.command()
def answer(
    alert: Annotated[int, Argument(help="Its number, from office status.", metavar="ALERT")],
    comment: Annotated[str, Option(help="What happened, and who confirmed it.", metavar="TEXT")],
    go_on: Annotated[
        bool, Option("--go-on", help="Take the machine's log as it now is. What it lost stays at the office.")
    ] = False,
    database: Url = None,
    state: Folder = None,
) -> None:
    """Answer an alert."""
    from counterd.office import alerts

    with opened(database, state) as office, office.writing() as db:
        alerts.answer(db, alert, "accepted" if go_on else "seen", getpass.getuser(), comment)
    say("The office goes on with that log when it next arrives." if go_on else f"Alert {alert} is answered.")


@app.command()
def checkpoint(name: Name, database: Url = None, state: Folder = None, output: Output = None) -> None:
    """Print a machine's latest verified checkpoint. It is for counterd audit verify --checkpoint."""
    from counterd.office import logs

    with opened(database, state) as office, office.reading() as db:
        kept = logs.named(db, name).checkpoint
    if kept is None:
        raise InputError(f"the office has no records of {name} yet")
    _write(iter([kept]), output)


@app.command()
def demo(
    machines: Annotated[int, Option(min=1, max=8, help="How many.", metavar="N")] = 2,
    machine: options.Machine = "sorter",
    deposits: Annotated[int, Option(min=1, max=100, help="That each machine counts.", metavar="N")] = 20,
    state: Annotated[Path | None, Option(help="Keep the office and the machines' logs here.", metavar="DIR")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="Of the office's pages.", metavar="N")] = PAGES_PORT,
    no_browser: Annotated[bool, Option("--no-browser", help="Do not open the pages.")] = False,
) -> None:
    """Start an office and two simulated sorters. They count a day of deposits, and all run until Ctrl-C."""
    from counterd.cli.browsing import open_browser
    from counterd.config import machine_file
    from counterd.office.demo import Demo
    from counterd.office.server import Server, pages_settings

    machine_file(kind := machine or "sorter")
    with ExitStack() as resources:
        folder = state or Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="counterd-")))
        office = resources.enter_context(opened(None, folder, create=True))
        server = Server(office, folder, pages_settings("127.0.0.1", port, [], None, None), ("127.0.0.1", 0), demo=True)
        trial = Demo(office, folder, server, resources)
        for number in range(1, machines + 1):
            trial.add_machine(f"{kind.lower()}-{number}", kind, ("--seed", number, "--deposits", deposits))

        def announce() -> None:
            say(f"The office is at {server.url}")
            for name, panel in trial.panels.items():
                say(f"The panel of {name} is at http://127.0.0.1:{panel}/")
            say("The machines take a moment to start. Ctrl-C ends them all.")
            if not no_browser:
                open_browser(server.url)

        asyncio.run(trial.run(announce))
