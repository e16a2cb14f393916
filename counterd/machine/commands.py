"""Everything that can be asked of the machine, once, for the control port and the panel alike."""

import asyncio
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from counterd.errors import first_problem
from counterd.machine.books import Mode as ModeName
from counterd.machine.capturing import capture_notes
from counterd.machine.controller import Controller, RefusedError
from counterd.machine.records import Entry
from counterd.machine.tally import PIECES, Tally, as_text, difference, money_of
from counterd.money import amount_text
from counterd.tray.pieces import Kind, Piece
from counterd.verdict.collecting import Collector
from counterd.verdict.judge import Judge
from counterd.verdict.pack import load_pack, shipped_names
from counterd.verdict.reasons import Reason
from counterd.verdict.serials.layout import CHARACTERS, UNSURE, tidy
from counterd.verdict.serials.watch_list import WatchList, read_watch_list

if TYPE_CHECKING:
    from counterd.machine.desk import Desk

Role = Literal["operator", "supervisor", "auditor"]
Reply = dict[str, Any]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=64, pattern=r"^\P{Cc}*$")]
Comment = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500, pattern=r"^\P{Cc}*$")]
Currency = Annotated[str, StringConstraints(to_upper=True, pattern="^[A-Za-z]{3}$")]
# Two places at most, so that "1.000" is refused and not taken for one.
Amount = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[0-9]{1,15}(\.[0-9]{1,2})?$")]
SignedAmount = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[-+]?[0-9]{1,15}(\.[0-9]{1,2})?$")]
LESSON_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$"
AT_THE_MACHINE: tuple[Role, ...] = ("operator", "supervisor")
SUPERVISOR: tuple[Role, ...] = ("supervisor",)
COMMANDS: dict[str, type["Command"]] = {}


def parse(name: str, arguments: dict[str, Any]) -> "Command":
    if name not in COMMANDS:
        raise RefusedError(f"unknown command {name!r}; the commands are {', '.join(COMMANDS)}")
    try:
        return COMMANDS[name].model_validate(arguments)
    except ValidationError as error:
        raise RefusedError(first_problem(error)) from None


class Command(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    roles: ClassVar[tuple[Role, ...]] = AT_THE_MACHINE
    writes: ClassVar[bool] = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        COMMANDS[cls.__name__.lower()] = cls

    async def prepare(self, desk: "Desk") -> None:
        """Slow work, done before `apply`, which must not wait."""

    def apply(self, desk: "Desk", controller: Controller) -> Reply | None:
        """None answers with the machine's status."""


def _currency(desk: "Desk", given: str | None) -> str:
    known = sorted({design.currency for design in desk.daemon.judge.pack.manifest.designs})
    chosen = given or desk.daemon.controller.books.setup.currency or (known[0] if len(known) == 1 else None)
    if chosen is None or chosen not in known:
        raise RefusedError(f"name a currency of the pack: {', '.join(known)}")
    return chosen


def _money(desk: "Desk", value: str, currency: str | None) -> str:
    money = f"{amount_text(Decimal(value))} {_currency(desk, currency)}"
    if money not in {design.money for design in desk.daemon.judge.pack.manifest.designs}:
        raise RefusedError(f"the pack knows no note of {money}")
    return money


def _change(controller: Controller, **changes: Any) -> None:
    if changes := {key: value for key, value in changes.items() if getattr(controller.books.setup, key) != value}:
        controller.write("setting", changes=changes)


class Status(Command):
    """The machine's state, totals and faults."""

    roles = ("operator", "supervisor", "auditor")
    writes = False


class Start(Command):
    """Feed until the hopper is empty. Opens a batch if none is open."""

    def apply(self, desk: "Desk", controller: Controller) -> None:
        controller.start()
        if operator := controller.signature.get("operator"):
            _change(controller, operator=operator)


class Stop(Command):
    """Stop picking notes; those in flight still land."""

    def apply(self, desk: "Desk", controller: Controller) -> None:
        if controller.host_wants and not controller.books.recount:
            controller.raise_fault("stopped")
        controller.stop()


class Clear(Command):
    """Say that the faults have been dealt with."""

    def apply(self, desk: "Desk", controller: Controller) -> None:
        controller.clear_faults()


class Empty(Command):
    """Say that a pocket, or every pocket, has been emptied, on a machine that cannot sense it."""

    pocket: Text | None = None

    def apply(self, desk: "Desk", controller: Controller) -> None:
        if self.pocket and self.pocket not in controller.transport.by_name:
            raise RefusedError(f"the pockets are {', '.join(controller.transport.by_name)}")
        controller.require_idle()
        controller.empty([self.pocket] if self.pocket else controller.transport.by_name)


class Operator(Command):
    """Name the person at the machine."""

    name: Text

    def apply(self, desk: "Desk", controller: Controller) -> None:
        if "operator" in controller.signature:
            raise RefusedError("the operator is the one who logged in")
        _change(controller, operator=self.name or None)


class Mode(Command):
    """Choose how notes are counted and sorted. In single mode, a value; without one the first note chooses."""

    name: ModeName
    value: Amount | None = None
    currency: Currency | None = None

    def apply(self, desk: "Desk", controller: Controller) -> None:
        books = controller.books
        controller.require_idle()
        if self.value and self.name != "single":
            raise RefusedError("only single mode takes a value")
        if (
            books.batch_open
            and (books.tally.counted or books.recount)
            and (self.name == PIECES) != (books.setup.mode == PIECES)
        ):
            raise RefusedError("close the batch first: a piece count and a value count do not add up")
        if self.name == PIECES and (controller.crediting or books.setup.stop_amount):
            raise RefusedError("a piece count has no value to credit or to stop at")
        value = _money(desk, self.value, self.currency) if self.value else None
        _change(controller, mode=self.name, value=value, currency=self.currency and _currency(desk, self.currency))


class Limit(Command):
    """Batch stop: pause when the stackers hold this many notes, or this amount. With neither, no stop."""

    notes: int | None = Field(None, ge=1, le=100_000)
    amount: Amount | None = None

    def apply(self, desk: "Desk", controller: Controller) -> None:
        controller.require_idle()
        if self.notes and self.amount:
            raise RefusedError("give notes or an amount, not both")
        if self.amount:
            currency = _currency(desk, None)
            values = [design.value for design in desk.daemon.judge.pack.manifest.designs if design.currency == currency]
            if controller.books.setup.mode == PIECES or not Decimal(self.amount) or Decimal(self.amount) % min(values):
                raise RefusedError(f"no notes counted in this mode add up to {self.amount} {currency}")
        _change(controller, stop_notes=self.notes, stop_amount=self.amount)


class Add(Command):
    """On, runs add up until the batch is closed. Off, a start with empty stackers begins a new batch."""

    on: bool

    def apply(self, desk: "Desk", controller: Controller) -> None:
        _change(controller, add=self.on)


class Open(Command):
    """Open a batch, or describe the open one, as a deposit with a reference and the amount expected."""

    reference: Text | None = None
    expected: Amount | None = None
    currency: Currency | None = None

    def apply(self, desk: "Desk", controller: Controller) -> None:
        expected = {_currency(desk, self.currency): Decimal(self.expected)} if self.expected else {}
        controller.open_batch()
        if self.reference or expected or controller.books.reference or controller.books.expected:
            controller.write("deposit", reference=self.reference or None, expected=as_text(expected))


class Close(Command):
    """Close the batch. While a recount is due, it must be forced, and the batch's record says so."""

    force: bool = False

    def apply(self, desk: "Desk", controller: Controller) -> None:
        books = controller.books
        if books.batch_open and books.in_doubt and not self.force:
            raise RefusedError(f"a recount of {' and '.join(books.in_doubt)} is due; do it, or force the close")
        controller.close_batch()


class Recount(Command):
    """Void the count of the doubted stackers, or of the whole batch; then empty every stacker, and feed those notes."""

    scope: Literal["doubted", "batch"] | None = None

    def apply(self, desk: "Desk", controller: Controller) -> None:
        books, stackers = controller.books, controller.transport.stackers
        controller.require_idle()
        controller.require_batch()
        scope = self.scope or ("doubted" if books.in_doubt or books.recount else "batch")
        if scope == "batch":
            voided = books.tally
        elif books.recount:
            voided = books.recount.after
        elif books.in_doubt:
            voided = books.doubted_count()
        else:
            raise RefusedError("no stacker is in doubt")
        controller.stop()
        controller.write(
            "recount_started",
            scope=scope,
            pockets=stackers,
            voided=dict(voided.notes),
            voided_unauthenticated=voided.unauthenticated,
            voided_unfit=dict(voided.unfit),
        )


class Recounted(Command):
    """End the recount, once every one of its notes, rejects included, has been through."""

    def apply(self, desk: "Desk", controller: Controller) -> None:
        controller.require_idle()
        if (recount := controller.books.recount) is None:
            raise RefusedError("no recount is under way")
        if controller.books.in_doubt:
            raise RefusedError("the recount is itself in doubt; begin it again")
        controller.stop()

        def figures(tally: Tally) -> Reply:
            return {"counted": tally.counted, "totals": as_text(tally.totals)}

        more = as_text(difference(recount.after.totals, recount.before.totals))
        controller.write(
            "recount_finished", before=figures(recount.before), after=figures(recount.after), difference=more
        )


class Settle(Command):
    """Record what was done about the difference that a recount found."""

    roles = SUPERVISOR
    comment: Comment = Field(min_length=1)

    def apply(self, desk: "Desk", controller: Controller) -> None:
        if not controller.books.unsettled:
            raise RefusedError("there is no difference to settle")
        controller.write("settled", difference=as_text(controller.books.unsettled), comment=self.comment)


class Manual(Command):
    """Key in notes that the machine keeps refusing. They are not authenticated, and no host is credited."""

    value: Amount
    currency: Currency | None = None
    count: int = Field(1, ge=1, le=1000)

    def apply(self, desk: "Desk", controller: Controller) -> None:
        if controller.books.setup.mode == PIECES:
            raise RefusedError("a piece count has no value to add to")
        value, currency = _money(desk, self.value, self.currency).split()
        controller.open_batch()
        controller.write("manual", currency=currency, value=value, count=self.count, authenticity="unchecked")


class TrayItem(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    currency: Currency
    value: Amount
    kind: Kind
    count: int = Field(1, ge=1, le=1000)


class Tray(Command):
    """Add loose bills and coins that the operator has checked. Like notes keyed in, they are not authenticated."""

    items: list[TrayItem] = Field(min_length=1, max_length=100)

    def apply(self, desk: "Desk", controller: Controller) -> None:
        if controller.books.setup.mode == PIECES:
            raise RefusedError("a piece count has no value to add to")
        for item in self.items:
            if Piece(item.currency, Decimal(item.value), item.kind) not in desk.pieces():
                raise RefusedError(f"there is no {item.kind} of {item.value} {item.currency}")
        controller.open_batch()
        for item in self.items:
            money: Reply = {"currency": item.currency, "value": amount_text(Decimal(item.value)), "count": item.count}
            controller.write("manual", **money, authenticity="unchecked", tray=item.kind)


class Adjust(Command):
    """Change a batch's total by an amount, with the reason. By default the latest batch."""

    roles = SUPERVISOR
    amount: SignedAmount
    comment: Comment = Field(min_length=1)
    currency: Currency | None = None
    batch: int | None = Field(None, ge=1)

    def apply(self, desk: "Desk", controller: Controller) -> None:
        batch = self.batch or controller.books.batch
        if not 0 < batch <= controller.books.batch:
            raise RefusedError("there is no such batch")
        currency, amount = self.currency or _currency(desk, None), amount_text(Decimal(self.amount))
        controller.write("adjustment", batch=batch, currency=currency, amount=amount, comment=self.comment)


class Review(Command):
    """Give a person's finding on a rejected note. It changes no total."""

    roles = ("supervisor", "auditor")
    record: int = Field(ge=1, lt=2**63)
    outcome: Literal["confirmed", "overturned", "handed_in"]
    comment: Comment = ""
    _note: Entry | None = None

    async def prepare(self, desk: "Desk") -> None:
        self._note = await asyncio.to_thread(desk.find_record, self.record)

    def apply(self, desk: "Desk", controller: Controller) -> Reply:
        controller.write("review", **self.body(self._note))
        return {}

    def body(self, note: Entry | None) -> Reply:
        if note is None or note.kind != "note" or note.body["counted"]:
            raise RefusedError(f"record {self.record} is not a rejected note")
        return {"batch": note.body["batch"], "about": self.record, "outcome": self.outcome, "comment": self.comment}


class Serial(Command):
    """Correct a note's serial number from its picture or the note itself. What was read stays in the log."""

    record: int = Field(ge=1, lt=2**63)
    serial: Text
    _note: Entry | None = None

    async def prepare(self, desk: "Desk") -> None:
        self._note = await asyncio.to_thread(desk.find_record, self.record)

    def apply(self, desk: "Desk", controller: Controller) -> Reply:
        if self._note is None or self._note.kind != "note" or not self._note.body["serial"]:
            raise RefusedError(f"record {self.record} is not a note whose serial was read")
        note, serial, watch_list = self._note.body, tidy(self.serial), desk.daemon.watch_list
        if len(serial) != len(note["serial"]) or not set(serial) <= {*CHARACTERS, UNSURE}:
            raise RefusedError(
                f"this serial has {len(note['serial'])} letters and digits, with ? for any you cannot read"
            )
        watched = watch_list.match(serial) if watch_list else None
        where: Reply = {key: note.get(key) for key in ("batch", "tick", "pocket", "place")}
        controller.write(
            "serial_corrected", **where, note=self.record, serial=serial, read=note["serial"], watched=watched
        )
        stacked = controller.stacked if note["batch"] == controller.books.batch and UNSURE not in serial else None
        return {
            "watched": watched,
            "duplicate": bool(stacked and stacked.count(money_of(note), serial) > note["counted"]),
        }


class Watch(Command):
    """Read the configured watch list's file again."""

    roles = SUPERVISOR
    _list: WatchList | None = None

    async def prepare(self, desk: "Desk") -> None:
        if desk.watch_list_file is None:
            raise RefusedError("the configuration names no serials.watch_list")
        desk.daemon.controller.require_idle()
        self._list = await asyncio.to_thread(read_watch_list, desk.watch_list_file)

    def apply(self, desk: "Desk", controller: Controller) -> Reply:
        assert self._list is not None
        desk.daemon.watch(self._list)
        return {"entries": len(self._list.entries)}


class Reconcile(Command):
    """Settle credits in doubt, all or one: the host received them, or they are to be sent again."""

    roles = SUPERVISOR
    outcome: Literal["received", "resend"]
    credit: int | None = None

    def apply(self, desk: "Desk", controller: Controller) -> None:
        credits = controller.books.credits
        chosen = [number for number in credits.in_doubt if self.credit in (None, number)]
        if not chosen:
            raise RefusedError("no such credit is in doubt")
        if self.outcome == "resend" and any(credits.in_doubt[number] not in credits.channels for number in chosen):
            raise RefusedError("the host no longer has a channel for that value; load the earlier pack first")
        controller.write("credits_reconciled", credits=chosen, outcome=self.outcome)


class Pack(Command):
    """Choose the currency: a shipped pack, or one in the state's packs folder. Only between batches."""

    name: Text
    _judge: Judge | None = None

    async def prepare(self, desk: "Desk") -> None:
        desk.daemon.controller.require_idle()
        names = desk.pack_names()
        if self.name not in names and self.name.upper() not in shipped_names():
            raise RefusedError(f"the packs are {', '.join(names)}")
        source = self.name if self.name.upper() in shipped_names() else desk.state / "packs" / f"{self.name}.pack"
        self._judge = await asyncio.to_thread(lambda: Judge(load_pack(source), desk.paper_transmission))

    def apply(self, desk: "Desk", controller: Controller) -> None:
        assert self._judge is not None
        desk.daemon.load_pack(self._judge)


class Calibrate(Command):
    """First step=empty with nothing in the path, then step=card with the white card over the sensor."""

    roles = SUPERVISOR
    step: Literal["empty", "card"]
    _reply: Reply = {}

    async def prepare(self, desk: "Desk") -> None:
        if self.step == "empty":
            await desk.calibrator.take_empty_path()
        else:
            findings, kept = await desk.calibrator.take_card()
            self._reply = {"kept": kept, "findings": [finding.text for finding in findings]}

    def apply(self, desk: "Desk", controller: Controller) -> Reply:
        return self._reply


class Capture(Command):
    """Photograph the notes in the hopper, upright and all of one design and face, for the pack of this name."""

    roles = SUPERVISOR
    name: str = Field(pattern=LESSON_PATTERN)
    currency: Currency
    value: Amount
    face: Literal["front", "back"]
    series: Text = ""
    counterfeit: bool = False

    def apply(self, desk: "Desk", controller: Controller) -> None:
        controller.require_idle()
        if controller.books.faults:
            raise controller.stopped_by_faults()
        if desk.capturing and not desk.capturing.done():
            raise RefusedError("the last capture is still being saved")
        folder = desk.state / "teaching" / self.name
        collector = Collector(folder, self.currency, self.value, self.face, self.series, counterfeit=self.counterfeit)
        controller.write("capture", batch=0, **self.model_dump(exclude={"name"}), lesson=self.name)
        desk.daemon.capture = {"running": True}
        desk.capturing = asyncio.create_task(self._capture(desk, collector))

    @staticmethod
    async def _capture(desk: "Desk", collector: Collector) -> None:
        try:
            outcomes = await capture_notes(desk.daemon, collector, desk.paper_transmission)
            desk.daemon.capture = {
                "running": False,
                "saved": outcomes.pop(Reason.CAPTURED, 0),
                "misfed": outcomes.total(),
            }
        except (OSError, RefusedError) as error:
            desk.daemon.capture = {"running": False, "error": str(error)}
