"""What the log can tell of time when the machine's clock has been wrong."""

import sqlite3
from bisect import bisect_right
from itertools import accumulate

LONGEST_BELIEVED_REST_S = 4 * 86400  # a long weekend; a clock that comes back later than that may be wrong


class Jumps:
    """Each place at which the records' times move by more or less than the time that is known to have passed."""

    def __init__(self, database: sqlite3.Connection) -> None:
        rows = database.execute(
            "SELECT this.seq, this.kind, json_extract(this.body, '$.seconds'), this.utc_s - before.utc_s"
            " FROM records AS this JOIN records AS before ON before.seq = this.seq - 1"
            " WHERE this.kind != 'note' AND this.kind IN ('started', 'clock_step') ORDER BY this.seq"
        ).fetchall()
        self._places = [seq for seq, *_ in rows]
        self._steps: list[float | None] = [seconds for _, _, seconds, _ in rows]  # None for a start
        jumps = []
        for _, kind, seconds, rest_s in rows:
            if kind == "clock_step":
                jumps.append(seconds)
            else:
                jumps.append(0 if 0 <= rest_s <= LONGEST_BELIEVED_REST_S else rest_s)
        self._jumped = [0, *accumulate(jumps)]

    def steady_s(self, seq: int, utc_s: float) -> float:
        """A record's time on a clock that never jumped. Only differences between two of these mean anything."""
        return utc_s - self._jumped[bisect_right(self._places, seq)]

    def later_steps_s(self, seq: int) -> float:
        """By how much the clock was set after this record, before the daemon next started."""
        total = 0.0
        for seconds in self._steps[bisect_right(self._places, seq) :]:
            if seconds is None:
                break
            total += seconds
        return total
