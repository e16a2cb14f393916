"""What has been found out about a note."""

from dataclasses import dataclass, field
from typing import Literal

from counterd.verdict.fitness.grading import Fitness
from counterd.verdict.manifest import Design
from counterd.verdict.reasons import Reason
from counterd.verdict.serials.reader import Serial

Authenticity = Literal["genuine", "suspect", "counterfeit", "unchecked"]


@dataclass(frozen=True, slots=True)
class Verdict:
    """A verdict without a reason is good for its design's value."""

    reason: Reason | None = None
    design: Design | None = None
    direction: str | None = None
    authenticity: Authenticity = "unchecked"
    detail: str | None = None
    scores: dict[str, float] = field(default_factory=dict)
    limits: dict[str, float] = field(default_factory=dict)  # of those scores, in the pack that judged
    likeliest: tuple[Design, str] | None = None  # the network's design and direction, where the checks refused them
    serial: Serial | None = None
    watched: str | None = None  # the watch list's entry that the serial matches
    fitness: Fitness | None = None

    @property
    def seen_as(self) -> tuple[Design, str] | None:
        return (self.design, self.direction) if self.design and self.direction else self.likeliest
