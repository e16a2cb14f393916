"""One note as all the sensors saw it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from counterd.arrays import Array
from counterd.imaging.channels import EMPTY_LEVELS, REFLECTED, PathFace, Planes, face_of, kind_of, seen_from, sources
from counterd.imaging.geometry import Outline
from counterd.imaging.lines import StreamInfo
from counterd.imaging.normalise import HEIGHT, WIDTH, brightest
from counterd.imaging.note_files import Origin
from counterd.imaging.sweep import Sweep

TRIM_MM = 0.4  # keeps the background from bleeding into the outermost pixels
OPEN_FROM, OPEN_TO = 185, 220  # transmission between the thinnest paper and a clear window


@dataclass(frozen=True, slots=True)
class Observation:
    planes: Planes  # 60x120, of every channel
    outline: Outline  # of the planes
    measured: Outline  # of the paper itself, which is smaller if the note has lost a strip
    stream: StreamInfo
    lead_tick: int  # when its edges were at the place from which the pockets are measured
    trail_tick: int
    lines_dropped: bool
    last_line_ns: int
    sweeps: Sequence[Sweep]  # one for each bank
    black_backing: bool

    @property
    def origin(self) -> Origin:
        stream = self.stream
        return Origin(sensor=stream.sensor, dpi=stream.dpi if stream.to_scale else None, simulated=stream.simulated)

    def within(self, outline: Outline) -> "Observation":
        """With its planes cut from another rectangle."""
        return replace(self, outline=outline, planes=self.cut(outline, (WIDTH, HEIGHT), smooth=True))

    def cut(
        self,
        outline: Outline,
        size: tuple[int, int],
        trim_mm: float = TRIM_MM,
        *,
        smooth: bool = False,
        needed: Iterable[str] = (),
    ) -> Planes:
        """Planes of any rectangle and size, from the binned lines. With `needed`, only the banks of those channels."""
        planes: Planes = {}
        wanted = set(needed or self.stream.names)
        for sweep in self.sweeps:
            if not wanted.isdisjoint(sweep.source.bank.names):
                planes |= sweep.cut(outline, size, trim_mm, smooth=smooth)
        return self._on_black(planes)

    def full_size(self) -> Planes:
        """Each channel at its own resolution. Slow: not for the gate path."""
        return self._on_black({name: x for sweep in self.sweeps for name, x in sweep.full_size(self.outline).items()})

    def sharp_picture(self, face: PathFace) -> Array:
        """In visible light, at the sensor's own resolution."""
        return self.sharp_channel(sources(self.stream.names, face)["vis"])

    def sharp_channel(self, name: str) -> Array:
        return self._sweep_of(name).sharp_picture(self.outline, name)

    def dpi_of(self, face: PathFace) -> float:
        """Of that picture."""
        bank = self._sweep_of(sources(self.stream.names, face)["vis"]).source.bank
        return max(bank.dpi_across, bank.dpi_along)

    def close_up(self, face: PathFace, to_note: Array, size: tuple[int, int]) -> Array:
        sweep = self._sweep_of(sources(self.stream.names, face)["vis"])
        return sweep.close_up(self.outline, to_note, size)

    def brightest(self, name: str) -> int:
        """Of some lines of a channel, on the note and beside it."""
        sweep = self._sweep_of(name)
        return brightest(sweep.binned[::4, sweep.source.bank.names.index(name)])

    def _sweep_of(self, name: str) -> Sweep:
        return next(sweep for sweep in self.sweeps if name in sweep.source.bank.names)

    def _on_black(self, planes: Planes) -> Planes:
        """Holes and windows show the backing. Where transmission finds them they are made black, as packs know them."""
        through = None if self.black_backing else sources(planes, "upper").get("irt")
        if through is None:
            return planes
        opening = ((planes[through] - np.float32(OPEN_FROM)) / (OPEN_TO - OPEN_FROM)).clip(0, 1)
        if not opening.any():
            return planes
        for name, plane in planes.items():
            if kind_of(name) in REFLECTED:
                share = seen_from(cv2.resize(opening, plane.shape[::-1]), face_of(through), face_of(name))
                planes[name] = (plane + share * (np.float32(EMPTY_LEVELS[kind_of(name)]) - plane)).astype(np.uint8)
        return planes
