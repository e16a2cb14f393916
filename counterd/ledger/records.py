"""A class for each kind of record. The ledger is derived from these and from nothing else.

The stored JSON holds exactly the fields that were given, so a field with a default may be missing from it. Any field
that is added later needs a default, which is then what older records mean.
"""

import hashlib
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer

from counterd.ledger.denomination import Denomination
from counterd.ledger.marks import Cause
from counterd.money import amount_text

Amount = Annotated[Decimal, PlainSerializer(amount_text, when_used="json")]
Port = Literal["panel", "control", "ssp", "command_line", "machine", "office"]
Mode = Literal["mixed", "pieces", "single", "value", "face", "orientation", "series", "fitness"]
Pieces = Literal["pieces"]  # in place of a denomination, for what was counted without being valued
Doubt = Literal["unreadable_card", "misfeed", "too_many", "no_card"]  # about whose the next notes are
KINDS: dict[str, type["Record"]] = {}


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)


class Record(_Stored):
    """What every record says. The clerk fills in whatever of this its writer left out."""

    kind: ClassVar[str]
    batch: int = 0  # 0 for what belongs to no deposit
    operator: str | None = None
    port: Port | None = None
    request: str | None = None  # names the command that wrote it, so that a repeat is known
    restores: bool = False  # it repeats what held before the record that was just voided

    def __init_subclass__(cls, kind: str, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.kind = kind
        KINDS[kind] = cls

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)

    @property
    def through(self) -> Port | None:
        """Before records named their port, only the control port's had a request."""
        if self.port is None and self.request:
            return "control"
        return self.port


Kind = TypeVar("Kind", bound=Record, covariant=True)


@dataclass(frozen=True, slots=True)
class Entry(Generic[Kind]):
    """A record at its place in the log."""

    seq: int
    time: str
    record: Kind

    def flat(self) -> dict[str, Any]:
        return {"seq": self.seq, "time": self.time, "kind": self.record.kind, **self.record.stored()}


def read_entry(seq: int, time: str, kind: str, body: str) -> Entry[Record]:
    """Raises ValueError for what is not a record."""
    if kind not in KINDS:
        raise ValueError(f"record {seq} is of the unknown kind {kind!r}; upgrade counterd")
    return Entry(seq, time, KINDS[kind].model_validate_json(body))


# What changes a total.


class Note(Record, kind="note"):
    """One piece of paper whose way through the machine has ended."""

    counted: bool
    currency: str | None = None
    value: Amount | None = None
    series: str | None = None
    direction: str | None = None
    authenticity: str = "unchecked"
    category: str | None = None
    fitness: str = "unchecked"
    serial: str | None = None
    pocket: str | None = None
    reason: str | None = None
    detail: str | None = None
    size_mm: list[float] | None = None
    scores: dict[str, float] = Field(default_factory=dict)
    tick: int = 0
    latency_ms: float | None = None
    defects: list[dict[str, Any]] | None = None
    unchecked: list[str] | None = None
    watched: str | None = None
    pack: str | None = None
    config: str | None = None
    calibration: str | None = None
    limits: dict[str, float] = Field(default_factory=dict)
    place: int | None = None  # from the bottom of its pocket
    lowest_place: int | None = None  # in place of that, above notes that landed together
    recount: bool = False
    second_pass: bool = False
    to_lift: bool = False  # it lies uncounted on a single pocket, and has to come off
    put_back: bool = False  # it has to be fed again before anything else
    credit: int | None = None
    evidence: dict[str, str] = Field(default_factory=dict)
    channels: int = 0
    channel_names: list[str] = Field(default_factory=list)  # of the pictures in its evidence

    @property
    def denomination(self) -> Denomination | None:
        return Denomination(self.currency, self.value) if self.currency and self.value else None

    @property
    def rejected(self) -> bool:
        return self.reason is not None


class Manual(Record, kind="manual"):
    currency: str
    value: Amount
    count: int
    authenticity: str = "unchecked"
    tray: Literal["bill", "coin"] | None = None
    outside_pack: bool = False
    of_others: int = 0  # besides `count`, in a recount: they stand for notes of the other deposits in the stacker

    @property
    def denomination(self) -> Denomination:
        return Denomination(self.currency, self.value)


class Adjustment(Record, kind="adjustment"):
    currency: str
    amount: Amount
    comment: str


class RecountStarted(Record, kind="recount_started"):
    scope: Literal["doubted", "batch"]
    pockets: list[str]  # taken to be empty from here on
    voided: dict[Pieces | Denomination, int]
    voided_unauthenticated: int
    voided_unfit: dict[Pieces | Denomination, int] = {}
    voided_manual: dict[Denomination, int] = {}
    voided_entries: list[int] = []
    others: dict[Pieces | Denomination, int] = {}  # other deposits' notes in the same stackers. They add nothing


class Voided(Record, kind="voided"):
    """Takes back the record `about`, and repeats what that had added."""

    about: int
    was: str  # its kind
    comment: str = ""
    manual: dict[Denomination, int] = {}
    adjustments: dict[str, Amount] = {}


# A deposit's life.


class BatchOpened(Record, kind="batch_opened"):
    card: str | None = None  # the reference on the header card that began it


class Described(Record, kind="deposit"):
    """The whole description, as it is from here on."""

    reference: str | None
    expected: dict[str, Amount]


class Figures(_Stored):
    counted: int
    totals: dict[str, Amount]


class RecountFinished(Record, kind="recount_finished"):
    before: Figures
    after: Figures
    difference: dict[str, Amount]


class SecondPass(Record, kind="second_pass"):
    """Says whether the notes that follow are already in the total."""

    on: bool


class Marked(Record, kind="marked"):
    cause: Cause


class Settled(Record, kind="settled"):
    difference: dict[str, Amount]
    comment: str
    pieces: int = 0
    credits: dict[int, Denomination] = {}  # for notes that the recount found, if the host is to have them


class BatchClosed(Record, kind="batch_closed"):
    counted: int
    rejected: int
    totals: dict[str, Amount]
    authenticated: bool
    reference: str | None
    expected: dict[str, Amount]
    difference: dict[str, Amount]
    in_doubt: list[str]
    unsettled: dict[str, Amount]
    by_card: bool = False  # and not by a person, so its rejects may still come
    rejects_left: int = 0  # in a pocket


class Reopened(Record, kind="reopened"):
    """A deposit of the present stack of header cards goes on. Only an `entry` does not make it the one being fed."""

    why: Literal["card", "jam", "operator", "entry"]
    returning: int = 0  # how many of its rejects may come
    any_number: bool = False


class CardRead(Record, kind="card_read"):
    """A header card has passed the sensor, behind the notes of this record's batch."""

    reference: str
    heads: int  # the batch whose card it is
    passes: bool = False  # that deposit is complete, so the card ends and begins nothing
    typed: bool = False  # by the operator, for one that could not be read
    returning: int = 0  # how many rejects may follow, if it heads this very batch
    ahead: dict[int, Pieces | Denomination] = {}  # this batch's good notes that are still in flight, by tick

    @property
    def ends(self) -> bool:
        return self.heads != self.batch and not self.passes


class Card(Record, kind="card"):
    """A header card whose way through the machine has ended. It is no note, and no reject."""

    reference: str | None  # None if it could not be read
    pocket: str | None
    place: int | None = None
    tick: int = 0
    to_lift: bool = False
    put_back: bool = False


class Unclaimed(Record, kind="unclaimed"):
    """The feed has stopped, because nobody knows whose the next notes are."""

    why: Doubt
    pocket: str = ""  # in which they land
    detail: str | None = None


class Claimed(Record, kind="claimed"):
    """The operator has put them back in the hopper. Any records that follow say whose they are."""

    pocket: str
    pieces: int  # that came off it


class Expecting(Record, kind="expecting"):
    """The amounts expected of deposits that are still to come, by reference."""

    deposits: dict[str, dict[str, Amount]]
    added: bool = False  # to the earlier list, which it otherwise replaces


class DayClosed(Record, kind="day_closed"):
    """A day's figures as they stood when a person closed it."""

    day: str
    deposits: int
    counted: int
    totals: dict[str, Amount]
    expected: dict[str, Amount]
    over: dict[str, Amount]
    short: dict[str, Amount]
    unfinished: list[int]  # batches that were open or unsettled
    comment: str = ""


class SerialCorrected(Record, kind="serial_corrected"):
    note: int
    serial: str
    read: str
    watched: str | None
    tick: int | None = None
    pocket: str | None = None
    place: int | None = None


class Review(Record, kind="review"):
    about: int
    outcome: Literal["confirmed", "overturned", "handed_in"]
    comment: str


# The machine's doings.


class FeedStarted(Record, kind="feed_started"):
    pass


class FeedStopped(Record, kind="feed_stopped"):
    hopper_left: bool = False  # notes may still be in it
    paused: bool = False  # notes wait in the path, and the run goes on with the next feed_started


class Emptied(Record, kind="emptied"):
    pockets: list[str]
    hopper: bool = False  # recorded only when it held notes that a feed or a deposit had left
    lifted: str | None = None  # the pocket from which the notes marked to_lift were taken
    strap_goes_on: bool = False  # what came out still counts towards the batch stop


class Fault(Record, kind="fault"):
    name: str
    recount: list[str]
    advice: str
    detail: str
    unseen_in: list[str] = []  # pockets in which sheets may have landed without being seen


class FaultCleared(Record, kind="fault_cleared"):
    name: str


class Changes(_Stored):
    """Only what was given is changed."""

    mode: Mode = "mixed"
    value: Denomination | None = None
    currency: str | None = None
    stop_notes: int | None = None
    stop_amount: Amount | None = None
    stop_currency: str | None = None
    add: bool = True
    operator: str | None = None


class Setting(Record, kind="setting"):
    changes: Changes


# What the host was told.


class CreditsOffered(Record, kind="credits_offered"):
    credits: list[int]


class CreditsDelivered(Record, kind="credits_delivered"):
    credits: list[int]


class CreditsInDoubt(Record, kind="credits_in_doubt"):
    credits: list[int]
    values: list[Denomination]
    cause: str
    customer: int | None = None


class CreditsReconciled(Record, kind="credits_reconciled"):
    credits: list[int]
    outcome: Literal["received", "resend", "paid"]


class HostDisabled(Record, kind="host_disabled"):
    """The host has ended a customer's turn. If notes were moving, the turn lasts until they have landed."""

    customer: int
    moving: bool


class Channels(Record, kind="channels"):
    channels: list[Denomination]


class CountersReset(Record, kind="counters_reset"):
    pass


# What was in force, and who was there. `files` are hashes of files that the log keeps.


class LogCreated(Record, kind="log_created"):
    machine: str
    source: str
    public_key: str
    version: int


class Restored(Record, kind="restored"):
    """The log goes on from a backup, under a new key."""

    public_key: str
    endorsement: str | None  # by the key before it, if that was at hand
    had_records: int | None  # how far the dead log is known to have gone
    next_batch: int


class Started(Record, kind="started"):
    version: str
    files: dict[str, str] = {}


class PackLoaded(Record, kind="pack"):
    name: str
    files: dict[str, str] = {}


class SensorAdmitted(Record, kind="sensor"):
    """It also repeats the rest of the stream's description."""

    sensor: str | None
    dpi: int
    simulated: bool
    files: dict[str, str] = {}


class WatchListLoaded(Record, kind="watch_list"):
    entries: int
    files: dict[str, str] = {}


class OrderAnswered(Record, kind="order"):
    """What the machine did about something that its office sent. If it was carried out, that is recorded first."""

    number: int
    what: str  # such as pack, watch_list, review or close_day
    declined: str | None = None  # why


class Calibrated(Record, kind="calibrated"):
    kept: bool
    findings: list[str]


class CaptureBegun(Record, kind="capture"):
    lesson: str  # the training folder's name
    currency: str | None = None  # with value and face; a mixed pile has none
    value: str | None = None
    face: str | None = None
    series: str = ""
    counterfeit: bool = False


class Login(Record, kind="login"):
    accepted: bool
    role: str | None = None
    client: str = ""


class Logout(Record, kind="logout"):
    pass


class UsersListed(Record, kind="users"):
    users: list[dict[str, str]]


class ClockStep(Record, kind="clock_step"):
    seconds: float


class EvidenceExpired(Record, kind="evidence_expired"):
    records: list[int]
    evidence_mb: float
    evidence_days: float


class Withdrawn(Record, kind="withdrawn"):
    """Stands in for a record whose command was refused because the disk would not take it."""

    was: str


class Snapshot(Record, kind="books"):
    """The ledger so far. It only saves time: one of another version is passed over."""

    version: int = 1
    books: dict[str, Any]
