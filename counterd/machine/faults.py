from dataclasses import dataclass

ADVICE = {
    "jam": "Open the path, take out every note in it, and feed those again: none of them was counted.",
    "lost_note": "A note did not reach its pocket. Take out any note left in the path.",
    "misrouted": "A note landed in a pocket that it was not sent to. Check that gate.",
    "sensor_blocked": "The sensor is covered, or its transmission lamp is dead. Clear the path and clean it.",
    "lamp": "A lamp of the sensor is dark. Check the sensor's supply and cable.",
    "interrupted": "The daemon stopped while notes were moving. Take out any note left in the path.",
    "log": "Records cannot be written. Check the disk and make room on it.",
    "internal": "A note could not be judged. Report the message in the system log.",
}


@dataclass(frozen=True, slots=True)
class Fault:
    """Stops the feed until it is cleared."""

    name: str
    recount: tuple[str, ...] = ()
    detail: str = ""

    @property
    def advice(self) -> str:
        recount = f"Recount {' and '.join(self.recount)}." if self.recount else ""
        return " ".join(filter(None, (ADVICE[self.name], recount)))
