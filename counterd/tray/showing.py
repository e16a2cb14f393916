"""A reading as JSON, as a marked-up picture, and aloud."""

import shutil
import subprocess
from typing import Any

import cv2

from counterd.arrays import Array
from counterd.errors import InputError
from counterd.money import amount_text
from counterd.tray.boxes import resized
from counterd.tray.reading import Candidate, Reading
from counterd.tray.wording import sentence

VOICE = "espeak-ng"
GREEN, AMBER, WHITE = (13, 107, 60), (170, 90, 0), (255, 255, 255)


def as_json(reading: Reading, scale: float) -> dict[str, Any]:
    """`scale` takes boxes to the pixels of the photo as it was given."""

    def place(each: Candidate) -> dict[str, Any]:
        left, top, right, bottom = map(round, each.scaled(scale).box)
        return {"kind": each.piece.kind, "box": [left, top, right - left, bottom - top]}

    return {
        "items": [
            {
                "currency": item.piece.currency,
                "value": amount_text(item.piece.value),
                **place(item),
                "score": round(item.score, 3),
            }
            for item in reading.items
        ],
        "totals": {currency: amount_text(amount) for currency, amount in reading.totals.items()},
        "sentence": sentence(reading),
        "certain": reading.certain,
        "unread": [place(each) for each in reading.unread],
    }


def marked_jpeg(picture: Array, reading: Reading, side: int = 1600, *, numbers_only: bool = False) -> bytes:
    """Items are numbered in their order, and what was not read follows them with a question mark."""
    scale = side / max(picture.shape[:2])
    marked = resized(picture, *(max(1, round(extent * scale)) for extent in picture.shape[1::-1]))
    labels = [(f"{amount_text(item.piece.value)} {item.piece.currency}", GREEN) for item in reading.items]
    labels += [("?", AMBER)] * len(reading.unread)
    for number, (each, (words, colour)) in enumerate(zip(reading.items + reading.unread, labels, strict=True), 1):
        left, top, right, bottom = map(round, each.scaled(scale).box)
        label, size = f"{number}: {words}", min(max((right - left) / 240, 0.4), side / 1300)
        if numbers_only:  # large, for a small screen that lists the values beside them
            label, size = str(number), side / 700
        (width, height), _ = cv2.getTextSize(label, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
        left_edge, base = max(0, min(left, marked.shape[1] - width - 8)), max(top, height + 8)
        cv2.rectangle(marked, (left, top), (right, bottom), colour, max(2, side // 400))
        cv2.rectangle(marked, (left_edge, base - height - 8), (left_edge + width + 8, base), colour, -1)
        cv2.putText(marked, label, (left_edge + 4, base - 5), cv2.FONT_HERSHEY_SIMPLEX, size, WHITE, 1, cv2.LINE_AA)
    return cv2.imencode(".jpg", cv2.cvtColor(marked, cv2.COLOR_RGB2BGR))[1].tobytes()


def require_voice() -> None:
    if not shutil.which(VOICE):
        raise InputError(f"speaking needs the program {VOICE}; install it, for example with: apt install {VOICE}")


def speak(words: str) -> None:
    spoken = subprocess.run([VOICE, "-v", "en", "-s", "155", "--stdin"], input=words, text=True, capture_output=True)
    # With no sound device it still exits 0, and silence must not pass for an answer.
    if spoken.returncode or "error:" in spoken.stderr:
        raise InputError(f"{VOICE} could not speak ({spoken.stderr.strip().rpartition('error: ')[2] or 'it failed'})")
