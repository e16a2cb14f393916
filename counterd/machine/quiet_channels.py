"""Tells a dead magnetic head or ultraviolet lamp from a forgery.

Some genuine notes neither glow nor are magnetic, so a blank channel alone proves nothing. One note that lacks what its
design should have is a forgery. Several in a row are more likely a fault.
"""

from collections import Counter

from counterd.imaging.channels import kind_of, titles_of
from counterd.imaging.observation import Observation
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict

CHECK_OF = {"mag": "magnetism", "uv": "ultraviolet"}
BLANK_BELOW = 12  # levels
MOST_IN_A_ROW = 3


class QuietChannels:
    def __init__(self) -> None:
        self._in_a_row = Counter[str]()

    def finding(self, scan: Observation, verdict: Verdict) -> str | None:
        """Once a channel seems dead. Notes that were refused before its check say nothing either way."""
        for name in scan.planes:
            check = CHECK_OF.get(kind_of(name))
            if check and any(score.startswith(check) for score in verdict.scores):
                blank = verdict.reason is Reason.SUSPECT and scan.brightest(name) < BLANK_BELOW
                self._in_a_row[name] = self._in_a_row[name] + 1 if blank else 0
        dead = [name for name, notes in self._in_a_row.items() if notes >= MOST_IN_A_ROW]
        if not dead:
            return None
        self._in_a_row.clear()
        return f"nothing showed in {titles_of(dead)} for {MOST_IN_A_ROW} notes in a row, so these suspects may be good"
