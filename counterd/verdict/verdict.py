"""What has been found out about a note."""

from dataclasses import dataclass, field
from typing import Literal

from counterd.imaging.channels import PathFace
from counterd.verdict.fitness.grading import Fitness
from counterd.verdict.manifest import DIRECTIONS, Design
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
    lower_direction: str | None = None  # of the face that a lower sensor saw
    serial: Serial | None = None
    watched: str | None = None  # the watch list's entry that the serial matches
    fitness: Fitness | None = None
    card: str | None = None  # the reference that a header card bears

    @property
    def seen_as(self) -> tuple[Design, str] | None:
        return (self.design, self.direction) if self.design and self.direction else self.likeliest

    @property
    def directions(self) -> dict[PathFace, str]:
        """Of each face. A lower one that was not named is taken to lie as the back of a page does."""
        if self.seen_as is None:
            return {}
        upper = self.seen_as[1]
        return {"upper": upper, "lower": self.lower_direction or DIRECTIONS[DIRECTIONS.index(upper) ^ 2]}
