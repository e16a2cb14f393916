"""All that the machine remembers, as a fold over records. A restart rebuilds it from the log."""

from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, Literal

from pydantic import TypeAdapter

from counterd.machine.records import Entry, Record
from counterd.machine.tally import Tally, as_text, difference, money_of, voided_by

Mode = Literal["mixed", "pieces", "single", "value", "face", "orientation", "series", "fitness"]


@dataclass(frozen=True)
class Setup:
    mode: Mode = "mixed"
    value: str | None = None  # in single mode; the first note chooses if this does not
    currency: str | None = None
    stop_notes: int | None = None
    stop_amount: str | None = None
    add: bool = True
    operator: str | None = None


@dataclass
class Load:
    """What has landed in a pocket since it was last emptied."""

    pieces: int = 0
    tally: Tally = field(default_factory=Tally)  # the open batch's share
    earlier: int = 0  # pieces of closed batches, at the bottom
    last: tuple[str, str | None, str | None] | None = None  # money, direction and series
    doubted: bool = False


@dataclass
class Recount:
    before: Tally = field(default_factory=Tally)
    after: Tally = field(default_factory=Tally)


@dataclass
class Credits:
    """What the host is owed. Each credit has a number, and is in one of the three lists until it is delivered."""

    issued: int = 0
    waiting: dict[int, str] = field(default_factory=dict)
    offered: dict[int, str] = field(default_factory=dict)
    in_doubt: dict[int, str] = field(default_factory=dict)
    channels: list[str] = field(default_factory=list)
    stacked: int = 0  # the host's counters, which it may reset
    rejected: int = 0

    def apply(self, kind: str, body: dict[str, Any]) -> None:
        match kind:
            case "note" if body.get("credit"):
                self.issued, self.stacked = body["credit"], self.stacked + 1
                self.waiting[self.issued] = money_of(body)
            case "note":
                self.rejected += not body["counted"]
            case "credits_offered":
                self.offered |= {number: self.waiting.pop(number) for number in body["credits"]}
            case "credits_delivered":
                self.offered = {}
            case "credits_in_doubt":
                self.in_doubt, self.offered = self.in_doubt | self.offered, {}
            case "credits_reconciled":
                settled = {number: self.in_doubt.pop(number) for number in body["credits"]}
                self.waiting |= settled if body["outcome"] == "resend" else {}
            case "channels":
                self.channels = body["channels"]
            case "counters_reset":
                self.stacked = self.rejected = 0


@dataclass
class Books:
    batch: int = 0
    batch_open: bool = False
    reference: str | None = None
    expected: dict[str, Decimal] = field(default_factory=dict)
    tally: Tally = field(default_factory=Tally)
    feeding: bool = False
    setup: Setup = Setup()
    loads: dict[str, Load] = field(default_factory=dict)
    faults: dict[str, dict[str, Any]] = field(default_factory=dict)
    in_doubt: list[str] = field(default_factory=list)  # stackers whose contents may differ from their count
    set_aside: Tally = field(default_factory=Tally)  # the count of doubted loads that have been taken out
    recount: Recount | None = None
    unsettled: dict[str, Decimal] = field(default_factory=dict)
    credits: Credits = field(default_factory=Credits)
    configured_pack: str | None = None
    chosen_pack: str | None = None  # by command, in place of the configured one
    last_request: str | None = None

    def load(self, pocket: str) -> Load:
        return self.loads.get(pocket) or self.loads.setdefault(pocket, Load())

    def apply(self, record: Record | Entry) -> None:
        kind, body = record.kind, record.body
        self.last_request = body.get("request", self.last_request)
        self.credits.apply(kind, body)
        if self.batch and body["batch"] == self.batch:
            self.tally.apply(kind, body)
        match kind:
            case "note":
                self._land(body)
            case "feed_started" | "feed_stopped":
                self.feeding = kind == "feed_started"
            case "fault":
                self.faults[body["name"]] = {key: body[key] for key in ("name", "advice", "detail", "recount")}
                self.in_doubt = sorted({*self.in_doubt, *body["recount"]})
                for pocket in body["recount"]:
                    self.load(pocket).doubted = True
            case "fault_cleared":
                self.faults.pop(body["name"], None)
            case "emptied":
                for load in filter(None, (self.loads.pop(pocket, None) for pocket in body["pockets"])):
                    self.set_aside.merge(load.tally, load.doubted)
            case "setting":
                self.setup = replace(self.setup, **body["changes"])
            case "batch_opened":
                self._open_batch(body["batch"])
            case "deposit":
                self.reference = body["reference"]
                self.expected = {code: Decimal(amount) for code, amount in body["expected"].items()}
            case "batch_closed":
                self.batch_open = False
            case "recount_started":
                self._start_recount(body)
            case "recount_finished":
                owed = difference(self.unsettled, {code: -Decimal(more) for code, more in body["difference"].items()})
                self.recount, self.unsettled = None, {code: amount for code, amount in owed.items() if amount}
            case "settled":
                self.unsettled = {}
            case "started" if body["files"].get("configured_pack") not in (None, self.configured_pack):
                self.configured_pack, self.chosen_pack = body["files"]["configured_pack"], None
            case "pack":
                self.chosen_pack = body["files"]["pack"]

    def doubted_count(self) -> Tally:
        """What a recount of the doubted stackers replaces."""
        doubted = Tally()
        for tally in (self.set_aside, *(load.tally for load in self.loads.values() if load.doubted)):
            doubted.merge(tally)
        return doubted

    def batch_summary(self) -> dict[str, Any]:
        return self.tally.summary() | {
            "reference": self.reference,
            "expected": as_text(self.expected),
            "difference": as_text(difference(self.tally.totals, self.expected)) if self.expected else {},
            "in_doubt": self.in_doubt,
            "unsettled": as_text(self.unsettled),
        }

    def _land(self, note: dict[str, Any]) -> None:
        if note["pocket"] is None:
            return
        load = self.load(note["pocket"])
        load.pieces += 1
        if note["counted"]:
            load.tally.apply("note", note)
            load.last = money_of(note), note["direction"], note["series"]
            if self.recount:
                self.recount.after.apply("note", note)

    def _open_batch(self, number: int) -> None:
        self.batch, self.batch_open, self.reference, self.expected = number, True, None, {}
        self.tally, self.set_aside, self.in_doubt, self.unsettled = Tally(), Tally(), [], {}
        self.loads = {name: Load(load.pieces, earlier=load.pieces, last=load.last) for name, load in self.loads.items()}

    def _start_recount(self, body: dict[str, Any]) -> None:
        # A recount begun again voids its own first try, and is still compared with the original count.
        self.recount = recount = self.recount or Recount()
        recount.before.merge(voided_by(body))
        recount.before.merge(recount.after, -1)
        recount.after, self.set_aside, self.in_doubt = Tally(), Tally(), []
        for pocket in body["pockets"]:
            self.loads.pop(pocket, None)


_SNAPSHOT = TypeAdapter(Books)


def snapshot(books: Books) -> dict[str, Any]:
    return _SNAPSHOT.dump_python(books, mode="json")


def from_snapshot(stored: dict[str, Any]) -> Books:
    return _SNAPSHOT.validate_python(stored)
