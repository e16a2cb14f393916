"""Draws text in any script with the system's fonts, for a printer that has only its own few letters."""

import subprocess
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from PIL import Image, ImageDraw, ImageFont, features

SIZE = 24
LINE_HEIGHT = 30
JOINERS = "\u200c\u200d"
FONT_LIST = ["fc-match", "--sort", "--format", "%{outline} %{color}\t%{file}\t%{index}\t%{charset}\n", "sans-serif"]
RIGHT_TO_LEFT = ("R", "AL")


@dataclass
class Font:
    file: str
    index: int
    charset: str  # as fontconfig writes it: 20-7e a0 ...

    @cached_property
    def face(self) -> ImageFont.FreeTypeFont:
        return ImageFont.truetype(self.file, SIZE, self.index)

    @cached_property
    def _ranges(self) -> list[range]:
        ends = (span.split("-") for span in self.charset.split())
        return [range(int(span[0], 16), int(span[-1], 16) + 1) for span in ends]

    def has(self, text: str) -> bool:
        return all(_invisible(char) or any(ord(char) in span for span in self._ranges) for char in set(text))


@dataclass
class Run:
    font: Font
    text: str


def system_fonts() -> list[Font]:
    """The best first, and none without fontconfig."""
    try:
        listed = subprocess.run(FONT_LIST, capture_output=True, text=True, timeout=20, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return []
    rows = (line.split("\t") for line in listed.splitlines())
    return [Font(row[1], int(row[2]), row[3]) for row in rows if row[0] == "True False"]


class Lettering:
    def __init__(self, width: int) -> None:
        self._width = width

    @cached_property
    def _fonts(self) -> list[Font]:
        return system_fonts()

    def can_draw(self, char: str) -> bool:
        if _needs_shaping(char) and not features.check("raqm"):
            return False
        return any(font.has(char) for font in self._fonts)

    def row(self, left: str, right: str) -> list[Image.Image]:
        """A picture for each line, in which set pixels are ink. Every character must be one that it can draw."""
        if self._length(left) + SIZE + self._length(right) <= self._width:
            return [self._line(left, right)]
        return [self._line(x, "") for x in self._wrap(left)] + [self._line("", x) for x in self._wrap(right)]

    def _wrap(self, text: str) -> list[str]:
        lines, line = [], ""
        for cluster in _clusters(text):
            if line and self._length(line + cluster) > self._width:
                full, _, carried = line.rpartition(" ")
                lines.append(full or line)
                line = carried if full else ""
            line = (line + cluster).lstrip()
        return [*lines, line] if line else lines

    def _line(self, left: str, right: str) -> Image.Image:
        # Some scripts reach far above and below the line, so it is drawn tall and then trimmed.
        canvas, baseline = Image.new("L", (self._width, 5 * SIZE)), 3 * SIZE
        for text, x in ((left, 0.0), (right, self._width - self._length(right))):
            for run in _from_left_to_right(self._runs(text)):
                direction = _direction(run.text, text)
                ImageDraw.Draw(canvas).text((x, baseline), run.text, 255, run.font.face, "ls", direction=direction)
                x += run.font.face.getlength(run.text)
        top, bottom = baseline - SIZE, baseline - SIZE + LINE_HEIGHT
        if ink := canvas.getbbox():
            top, bottom = min(top, ink[1]), max(bottom, ink[3])
        return canvas.crop((0, top, self._width, bottom)).convert("1", dither=Image.Dither.NONE)

    def _length(self, text: str) -> float:
        return sum(run.font.face.getlength(run.text) for run in self._runs(text))

    def _runs(self, text: str) -> list[Run]:
        """In one font if there is one, as only then does the shaper see all of the text."""
        if whole := self._font_for(text):
            return [Run(whole, text)]
        runs: list[Run] = []
        for cluster in _clusters(text):
            for piece in [cluster] if self._font_for(cluster) else cluster:
                if runs and runs[-1].font.has(piece):
                    runs[-1].text += piece
                elif font := self._font_for(piece):
                    runs.append(Run(font, piece))
        return runs

    def _font_for(self, text: str) -> Font | None:
        return next((font for font in self._fonts if font.has(text)), None)


def _invisible(char: str) -> bool:
    return char in JOINERS or unicodedata.name(char, "").startswith("VARIATION SELECTOR")


def _needs_shaping(char: str) -> bool:
    """Letters that join, change places or run from the right. Drawn one by one, they would read as something else."""
    return _runs_from_right(char) or "\u0900" <= char <= "\u109f" or "\u1780" <= char <= "\u1cff"


def _clusters(text: str) -> list[str]:
    """Each letter with its marks."""
    clusters: list[str] = []
    for char in text:
        if clusters and (unicodedata.category(char).startswith("M") or char in JOINERS):
            clusters[-1] += char
        else:
            clusters.append(char)
    return clusters


def _runs_from_right(text: str) -> bool:
    """The first letter decides."""
    kinds = (kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", *RIGHT_TO_LEFT))
    return next(kinds, "L") in RIGHT_TO_LEFT


def _direction(run: str, line: str) -> str | None:
    """A run's spaces and punctuation take their side from the line."""
    if run == line or not features.check("raqm"):
        return None
    return "rtl" if _runs_from_right(line) else "ltr"


def _from_left_to_right(runs: list[Run]) -> list[Run]:
    stretches = [
        list(stretch)[::-1] if from_right else list(stretch)
        for from_right, stretch in groupby(runs, lambda run: _runs_from_right(run.text))
    ]
    if _runs_from_right("".join(run.text for run in runs)):
        stretches.reverse()
    return [run for stretch in stretches for run in stretch]
