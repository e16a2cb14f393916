"""A note's scores, in words for the person who reviews it."""

from dataclasses import dataclass

from counterd.ledger.records import Note

_MEANINGS = {
    "value": ("Design", "How sure the network is of the design, from 0 to 1."),
    "direction": ("Way up", "How sure the network is of the way it lay, from 0 to 1."),
    "likeness": ("Likeness", "How well the whole print fits the design."),
    "shortfall": ("Worst region", "How far the worst part of the print falls short of the design."),
    "rivalry": ("Rival value", "How much better a part fits a note of another value."),
    "altered": ("Alteration", "How strongly a closer look points to print that was changed or covered."),
    "other_value": ("Foreign part", "How strongly that part looks like a note of another value."),
    "departure": ("Infrared", "The largest departure from genuine notes under infrared."),
    "counterfeit": ("Known counterfeits", "How like the counterfeits that the pack was taught it is, from 0 to 1."),
    "fine_print": ("Fine print", "How well the finest lines match. A usual genuine note has 1."),
    "colour": ("Colour", "The largest departure from genuine notes in colour."),
    "ultraviolet": ("Ultraviolet", "The largest departure from genuine notes under ultraviolet."),
    "magnetism": ("Magnetism", "The largest departure from genuine notes in magnetic ink."),
    "thickness": ("Thickness", "The departure from genuine notes in thickness."),
}
_HIGHER_IS_BETTER = ("likeness", "fine_print")


@dataclass(frozen=True)
class Score:
    title: str
    meaning: str
    score: float
    allowed: str  # empty where the record has no limit
    beyond: bool


def scores_of(note: Note) -> list[Score]:
    """Those beyond their limit first."""
    scores = []
    for key, score in note.scores.items():
        name = key.removesuffix("_lower")
        title, meaning = _MEANINGS.get(name, (name.replace("_", " ").capitalize(), ""))
        limit, allowed, beyond = note.limits.get(name), "", False
        if limit is not None and name in _HIGHER_IS_BETTER:
            allowed, beyond = f"at least {limit:.2f}", score < limit
        elif limit is not None:
            allowed, beyond = f"at most {limit:.2f}", score > limit
        scores.append(Score(title if name == key else f"{title}, lower face", meaning, score, allowed, beyond))
    return sorted(scores, key=lambda each: not each.beyond)
