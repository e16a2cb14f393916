"""What a machine's own records say of its health."""

from pydantic import BaseModel

from counterd.ledger import records
from counterd.ledger.records import Entry, Record


class Condition(BaseModel):
    last_record: str | None = None  # its time
    version: str | None = None
    pack: str | None = None  # a hash
    sensor: str | None = None
    feeding: bool = False
    faults: dict[str, str] = {}  # the advice, by name

    def apply(self, entry: Entry[Record]) -> None:
        self.last_record = entry.time
        match record := entry.record:
            case records.Started():
                self.version, self.pack = record.version, record.files.get("pack")
            case records.PackLoaded():
                self.pack = record.files.get("pack")
            case records.SensorAdmitted():
                self.sensor = record.sensor
            case records.FeedStarted() | records.FeedStopped():
                self.feeding = isinstance(record, records.FeedStarted)
            case records.Fault():
                self.faults[record.name] = record.advice
            case records.FaultCleared():
                self.faults.pop(record.name, None)
