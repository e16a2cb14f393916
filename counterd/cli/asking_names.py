"""Asks at a terminal what each group of a pile is."""

import numpy as np
from rich.color import Color
from rich.style import Style
from rich.text import Text
from typer import confirm, prompt

from counterd.cli.output import complain, out, say
from counterd.errors import InputError
from counterd.verdict.grouping.index import Pile
from counterd.verdict.grouping.naming import name_design, read_names
from counterd.verdict.grouping.overview import face_picture
from counterd.verdict.label import Label, typed_label

LEAVE_OUT = "x"
WIDEST = 110  # characters
FACES_BY_LETTER = {"f": "front", "b": "back"}


def ask_names(pile: Pile) -> None:
    """Each answer is saved at once, so breaking off loses nothing."""
    names = read_names(pile)
    currency = next((name.label.currency for name in names.values() if name.label), None)
    for design in (design for design in pile.designs if names[design[0]].missing):
        first, *others = design
        _show(pile, first)
        while value := prompt(f"Value ({LEAVE_OUT} leaves it out, Enter skips it)", "", show_default=False).strip():
            try:
                label = None if value.lower() == LEAVE_OUT else _ask_label(value, currency)
            except InputError as error:
                complain(error)
                continue
            upside_down = {first} if label and _is_upside_down() else set()
            for other in others if label else ():
                _show(pile, other)
                upside_down |= {other} if _is_upside_down() else set()
            name_design(pile, design, label, upside_down)
            currency = label.currency if label else currency
            break


def _ask_label(value: str, currency: str | None) -> Label:
    cells = {"value": value, "currency": prompt("Currency, such as EUR", currency)}
    face = prompt("Front or back (f/b)").strip().lower()
    series = prompt("Series, if this value has several designs", "", show_default=False)
    return typed_label(cells | {"face": FACES_BY_LETTER.get(face, face), "series": series})


def _is_upside_down() -> bool:
    return confirm("Is the picture upside down?")


def _show(pile: Pile, group: int) -> None:
    faces, other = pile.groups[group], pile.other_face(group)
    say(
        f"\nGroup {group}, with {len(faces)} of the notes" + (f"; group {other} is their other face" * bool(other)),
        "bold",
    )
    if out.color_system not in ("256", "truecolor"):
        return
    # Each character is two pixels, one above the other.
    pixels = np.asarray(face_picture(pile, *faces[0], (min(out.width, WIDEST), WIDEST))).tolist()
    for upper, lower in zip(pixels[::2], pixels[1::2], strict=False):
        styles = (
            Style(color=Color.from_rgb(*x), bgcolor=Color.from_rgb(*y)) for x, y in zip(upper, lower, strict=True)
        )
        out.print(Text.assemble(*(("▀", style) for style in styles)))
