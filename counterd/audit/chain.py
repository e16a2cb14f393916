"""Follows a log record by record: their order, the key in force, and the signatures over them."""

import json
from dataclasses import dataclass

from counterd.audit.checkpoints import Checkpoint, is_endorsed, open_checkpoint, origin_of
from counterd.audit.merkle import Tree

MALFORMED = (ValueError, TypeError, KeyError, AttributeError, ArithmeticError, RecursionError)


@dataclass(frozen=True)
class Restore:
    record: int
    time: str
    public_key: str
    endorsed: bool  # by the key before it; if not, anyone who had a backup could have made it
    lost_records: int | None


class BadLogError(Exception):
    def __init__(self, seq: int | None, problem: str) -> None:
        super().__init__(problem if seq is None else f"record {seq}: {problem}")
        self.seq = seq


class Chain:
    """From the first record, or on from a part that is known to be signed."""

    def __init__(self, tree: Tree | None = None, origin: str | None = None) -> None:
        self.tree, self.origin = tree or Tree(), origin
        self.signed = self.tree.size
        self.origins = [origin] if origin else []
        self.restores: list[Restore] = []

    def require_next(self, seq: int) -> None:
        expected = self.tree.size + 1
        if seq != expected:
            raise BadLogError(min(seq, expected), "missing" if seq > expected else "inserted")

    def add(self, seq: int, time: str, kind: str, text: str, leaf: bytes) -> None:
        """Raises one of MALFORMED for a record that should name a key and does not."""
        if kind == "restored":
            self._restored(seq, time, text)
        elif seq == 1:
            body = json.loads(text)
            self._go_on_as(origin_of(body["machine"], body["source"], body["public_key"]))
        self.tree.append(leaf)

    def check(self, note: str, peaks: bytes | None = None) -> None:
        """A checkpoint for all the records so far, and the subtree roots that were stored with it."""
        first, size = self.signed + 1, self.tree.size
        try:
            signed = open_checkpoint(note)
        except ValueError as error:
            raise BadLogError(first, f"the checkpoint for {size} records is bad: {error}") from None
        stored_fit = peaks is None or peaks == b"".join(self.tree.peaks)
        if (signed.origin, signed.size, signed.root) != (self.origin, size, self.tree.root()) or not stored_fit:
            others = f"this or a record up to {size}" if size > first else "it"
            raise BadLogError(first, f"{others} was rewritten: the signed checkpoint does not match")
        self.signed = size

    def require_all_signed(self) -> None:
        if unsigned := self.tree.size - self.signed:
            raise BadLogError(self.signed + 1, f"an unsigned tail of {unsigned} records starts here")

    def _restored(self, seq: int, time: str, text: str) -> None:
        if self.origin is None or self.signed != seq - 1:
            raise BadLogError(seq, "a restore that follows records which the earlier key did not sign")
        body = json.loads(text)
        key, endorsement, had = body["public_key"], body["endorsement"], body["had_records"]
        if endorsement and not is_endorsed(Checkpoint(self.origin, seq - 1, self.tree.root()), key, endorsement):
            raise BadLogError(seq, "a restore whose endorsement is not the earlier key's")
        self.restores.append(Restore(seq, time, key, bool(endorsement), had and max(had - seq + 1, 0)))
        self._go_on_as(f"{self.origin.rpartition('/')[0]}/{key}")

    def _go_on_as(self, origin: str) -> None:
        self.origin = origin
        self.origins.append(origin)
