"""What a machine and its office say to each other."""

from typing import Annotated, Any, Literal, Protocol

from pydantic import BaseModel, Field, FiniteFloat

from counterd.errors import CheckError

RECORDS_IN_A_PARCEL = 5000  # more only where no checkpoint lies nearer
MOST_RECORDS = 50_000
HASHES_IN_A_PAGE = 20_000
LARGEST_PARCEL, LARGEST_FILE = 64_000_000, 200_000_000
Size = Annotated[int, Field(ge=0, lt=2**62)]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Row = tuple[int, str, str, str]  # seq, time, kind and body, as they were signed


class RefusedLogError(CheckError):
    """The office does not take this log as it is."""


class Report(BaseModel):
    """What a shipper says of its machine. Unlike the records, it is not signed."""

    running: bool
    records: Size  # in its log
    free_mb: Size
    clock_s: FiniteFloat


class Parcel(BaseModel):
    """The records that follow the first `after`, which the sender takes to be the office's too."""

    version: Literal[1] = 1
    held: Size  # how many records the office had when this was packed
    after: Size
    records: list[Row] = Field([], max_length=MOST_RECORDS)
    checkpoints: dict[int, str] = Field({}, max_length=MOST_RECORDS)  # by size, of those records
    latest: str  # the last checkpoint that the machine knows of
    is_backup: bool = False
    report: Report | None = None


class Order(BaseModel):
    """Something that a person at the office wants a machine to do."""

    version: Literal[1] = 1
    number: Size
    what: Literal["pack", "watch_list", "review", "close_day"]
    by: str
    time: str
    title: str = ""
    file: Sha256 | None = None
    arguments: dict[str, Any] = {}


class Want(BaseModel):
    """A file or a picture that a record names, and the office lacks."""

    sha256: Sha256
    seq: Size
    picture: str | None


class Position(BaseModel):
    """How far the office has a log."""

    size: Size = 0
    checkpoint: str | None = None
    wants: list[Want] = []
    orders: list[Order] = []


class Office(Protocol):
    """One machine's view of it, over the network or in this process."""

    def position(self) -> Position: ...

    def hashes(self, after: int) -> list[str]:
        """Of a page of the records that it holds."""

    def take(self, parcel: Parcel) -> Position:
        """Raises RefusedLogError. A parcel that another has overtaken changes nothing."""

    def take_file(self, sha256: str, content: bytes) -> None:
        """Empty content says that the machine no longer has it."""
