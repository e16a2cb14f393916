"""One note while it is being judged, and what a check is."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Protocol

import cv2

from counterd.arrays import Array
from counterd.imaging.channels import PathFace, Planes, joint_input, seen_from, turned
from counterd.imaging.observation import Observation
from counterd.verdict.infrared import Departure
from counterd.verdict.manifest import DIRECTIONS, FACES, Design, Side
from counterd.verdict.network import Reading
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Authenticity, Verdict


@lru_cache(1024)  # each note asks several times, and a Side is validated as it is built
def _side(design: int, direction: int) -> Side:
    return Side(design=design, face=FACES[direction // 2])


@dataclass
class SeenFace:
    """One face of the note, as it lies."""

    where: PathFace
    planes: Planes  # by kind; only those that the pack may judge
    reading: Reading | None = None  # once the network has named it
    look: int | None = None  # the pack's template that fits it best
    flaw: str | None = None  # what the closer look found, if the other checks are to run first
    departure: Departure | None = None  # under infrared, once that has been measured

    @cached_property
    def joint(self) -> Array:
        return joint_input(self.planes)

    @property
    def named(self) -> Reading:
        assert self.reading
        return self.reading

    @property
    def side(self) -> Side:
        return _side(self.named.design, self.named.direction)

    @property
    def way(self) -> tuple[int, int]:
        """Its design and direction."""
        return self.named.design, self.named.direction

    @property
    def is_turned(self) -> bool:
        return self.named.direction % 2 == 1

    @cached_property
    def upright(self) -> Planes:
        return turned(self.planes) if self.is_turned else self.planes

    def as_upright(self, mask: Array) -> Array:
        """Of a mask on the note as the upper sensor sees it."""
        own = seen_from(mask, "upper", self.where)
        return cv2.flip(own, -1) if self.is_turned else own


class SharpPictures(Protocol):
    """Each face in visible light at full size, as an observation has them."""

    def sharp_picture(self, face: PathFace) -> Array: ...

    def dpi_of(self, face: PathFace) -> float: ...


@dataclass
class Case:
    faces: dict[PathFace, SeenFace]
    scan: Observation | None = None  # None when stored pictures are judged again
    sharp: SharpPictures | None = None
    taped: Array | None = None  # where tape was found, as the upper sensor sees it
    scores: dict[str, float] = field(default_factory=dict)
    limits: dict[str, float] = field(default_factory=dict)  # of those scores
    design: Design | None = None  # once the print has been found to fit

    @property
    def observed(self) -> Observation:
        assert self.scan
        return self.scan

    def dpi_of(self, face: SeenFace) -> float:
        return self.sharp.dpi_of(face.where) if self.sharp else 0

    @property
    def paper_missing(self) -> bool:
        return any(face.departure and face.departure.paper_missing for face in self.faces.values())

    def score(self, name: str, face: SeenFace, score: float) -> None:
        self.scores[name if face.where == "upper" else f"{name}_lower"] = score

    def direction_of(self, where: PathFace) -> str | None:
        face = self.faces.get(where)
        return DIRECTIONS[face.reading.direction] if face and face.reading else None

    def valued(self, reason: Reason | None, authenticity: Authenticity, detail: str | None = None) -> Verdict:
        upper, lower = self.direction_of("upper"), self.direction_of("lower")
        return Verdict(
            reason, self.design, upper, authenticity, detail, self.scores, self.limits, lower_direction=lower
        )

    def unvalued(self, reason: Reason, likeliest: Design, detail: str | None = None) -> Verdict:
        upper, lower = self.direction_of("upper"), self.direction_of("lower")
        assert upper
        return Verdict(reason, detail=detail, scores=self.scores, likeliest=(likeliest, upper), lower_direction=lower)


@dataclass(frozen=True)
class Check:
    """It runs on each of its `faces` that shows all the kinds of channel that it `needs`, and may refuse the note."""

    name: str
    needs: tuple[str, ...]
    run: Callable[[Case, SeenFace], Verdict | None]
    faces: tuple[PathFace, ...] = ("upper",)
    of_the_paper: bool = False  # it looks at the observation, which stored pictures do not have
    least_dpi: int = 0
