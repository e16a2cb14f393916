"""From the reader's columns to characters.

The network gives each column of 4 pixels a probability for every character, and for none. A serial is a row of
evenly spaced characters of a known format, so the best such row is chosen first, and only then is each one named.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from stdnum.eu import banknote

from counterd.arrays import Array
from counterd.verdict.serials.layout import CHARACTERS, UNSURE

ALPHABET = " " + CHARACTERS.replace("O", "")  # nothing, then the characters; the format tells O from 0
COLUMN, PITCH = 4, 12.5  # pixels
STEPS = np.arange(2, 8)  # columns from one character to the next
STEP_COSTS = np.array([0.5, 0, 0.1, 0.6, 1.8, 3.5])
UNSEEN = 0.004  # what a character that cannot be seen at all is taken to score
OUTSIDE_FORMAT = 0.05  # how much of the belief in a character that the format forbids counts as doubt
LETTER_O_SHARE = 0.1  # of the class that it shares with 0; without this, a faint Q or D reads as O
MISREAD = 0.002  # no one copy is trusted beyond this
SURE_ALONE, SURE_TOGETHER, CONTRADICTS = 0.97, 0.995, 0.8
LEGIBLE = 0.6  # mean probability of a copy's characters, under which its row may be the wrong one
PLAUSIBLE = 0.2


def class_of(character: str) -> int:
    return ALPHABET.index(character.replace("O", "0"))


@cache
def _masks(allowed: tuple[str, ...]) -> Array:
    masks = np.zeros((len(allowed), len(ALPHABET)), np.float32)
    for mask, characters in zip(masks, allowed, strict=True):
        mask[[class_of(character) for character in characters]] = 1
    return masks


@dataclass(frozen=True)
class Copy:
    columns: Array  # of each character
    chances: Array  # [position, class]; class 0 is all that is not a character of the format

    @property
    def legibility(self) -> float:
        return float(self.chances[:, 1:].max(1).mean())


def align(probabilities: Array, allowed: tuple[str, ...]) -> Copy:
    """`probabilities` is [column, class]."""
    masks, count = _masks(allowed), len(probabilities)
    gains = np.log(masks @ probabilities.T + UNSEEN)
    # Stepping over a column that holds a character costs; the columns beside a chosen one may be its own.
    empty = np.concatenate([[0], np.log(probabilities[:, 0] + UNSEEN).cumsum()])
    here = np.arange(count)
    before = here - STEPS[:, None]
    skipped = np.where(STEPS[:, None] > 3, empty[(here - 1).clip(0)] - empty[(before + 2).clip(0, count)], 0)
    moves, before = np.where(before >= 0, skipped - STEP_COSTS[:, None], -np.inf), before.clip(0)
    best, came_from = gains[0], []
    for gain in gains[1:]:
        reached = best[before] + moves
        came_from.append(reached.argmax(0))
        best = reached.max(0) + gain
    columns = [int(best.argmax())]
    for steps in reversed(came_from):
        columns.insert(0, int(before[steps[columns[0]], columns[0]]))

    # A character that straddles two columns shares its probability between them.
    near = probabilities[(np.array(columns)[:, None] + (-1, 0, 1)).clip(0, count - 1)]
    seen = (near[:, 1] + 0.3 * (near[:, 0] + near[:, 2]) * (np.diff(columns).min() > 2))[:, 1:]
    present = np.minimum(1.5 * seen.sum(1), 1)
    chances = np.zeros_like(masks)
    chances[:, 1:] = seen * masks[:, 1:]
    chances[:, class_of("O")] *= [1 if "0" in characters else LETTER_O_SHARE for characters in allowed]
    chances *= (present / (chances.sum(1) + OUTSIDE_FORMAT * (seen * (1 - masks[:, 1:])).sum(1) + 1e-9))[:, None]
    chances[:, 0] = (1 - chances.sum(1)).clip(0)
    return Copy(np.array(columns), chances)


def spell(copies: Sequence[Copy], allowed: tuple[str, ...], *, euro_check: bool = False) -> str:
    masks = _masks(allowed)
    legible = [copy.chances for copy in copies if copy.legibility >= LEGIBLE]
    if not legible:
        return UNSURE * len(allowed)
    each = np.array(legible)
    spread = masks / masks.sum(1, keepdims=True)
    joint = (each * masks + (each[..., :1] + MISREAD) * spread).prod(0)
    joint /= joint.sum(1, keepdims=True)
    best, at = joint.argmax(1), np.arange(len(allowed))
    own = each[:, at, best]
    rival = np.where(np.arange(len(ALPHABET)) == best[:, None], 0, each * masks).max((0, 2))
    sure = (own.max(0) > SURE_ALONE) & (joint[at, best] > SURE_ALONE)
    sure = (sure | ((joint[at, best] > SURE_TOGETHER) & (own.min(0) > 0.5))) & (rival < CONTRADICTS)
    characters = [_character(number, listed) for number, listed in zip(best, allowed, strict=True)]
    if euro_check:
        sure = _checked(characters, sure, joint[at, best], allowed)
    return "".join(character if known else UNSURE for character, known in zip(characters, sure, strict=True))


def _character(number: int, allowed: str) -> str:
    return "O" if ALPHABET[number] == "0" and "0" not in allowed else ALPHABET[number]


def _checked(characters: list[str], sure: Array, chances: Array, allowed: tuple[str, ...]) -> Array:
    """The check digit confirms one doubtful character, and shows when a sure one is wrong."""
    doubtful, valid = np.flatnonzero(~sure), banknote.is_valid("".join(characters))
    if not len(doubtful) and not valid:  # it does not say which
        return sure & (chances > np.sort(chances)[2])
    if len(doubtful) == 1 and valid and chances[place := doubtful[0]] > PLAUSIBLE:
        spelt = ("".join([*characters[:place], other, *characters[place + 1 :]]) for other in allowed[place])
        return sure | (sum(map(banknote.is_valid, spelt)) == 1)  # the sum cannot tell 0 from 9
    return sure
