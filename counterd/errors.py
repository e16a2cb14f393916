from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError


class InputError(Exception):
    """Something the user gave us is wrong. The message names it; the command line exits 2 without a traceback."""


class CheckError(Exception):
    """A trial could not be brought to its end. The command line exits 1."""


def first_problem(error: ValidationError) -> str:
    return word_problem(error.errors()[0])


def word_problem(problem: Mapping[str, Any]) -> str:
    place = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "string_pattern_mismatch":
        message = f"{problem['input']!r} is not in the right form"
    return f"{place}: {message}" if place else message
