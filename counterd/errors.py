from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

# In place of the validation library's own words. Each follows the name of what is wrong.
PLAINLY = {
    "missing": "it must be given",
    "extra_forbidden": "nothing of this name is known",
    "string_pattern_mismatch": "{input!r} is not in the right form",
    "string_too_long": "it may have at most {max_length} characters",
    "string_too_short": "it is too short",
    "too_long": "there may be at most {max_length:,} of them",
    "too_short": "there must be at least {min_length:,} of them",
    "greater_than": "it must be more than {gt:,.15g}",
    "greater_than_equal": "it must be at least {ge:,.15g}",
    "less_than": "it must be less than {lt:,.15g}",
    "less_than_equal": "it must be at most {le:,.15g}",
    **dict.fromkeys(("literal_error", "enum"), "it must be {expected}"),
    **dict.fromkeys(("int_parsing", "int_type", "int_from_float"), "it must be a whole number"),
    **dict.fromkeys(("float_parsing", "float_type", "decimal_parsing", "finite_number"), "it must be a number"),
    **dict.fromkeys(("bool_parsing", "bool_type"), "it must be true or false"),
    **dict.fromkeys(("dict_type", "model_type", "model_attributes_type"), "it must be names with their values"),
    "list_type": "it must be a list",
    "string_type": "it must be text",
}


class InputError(Exception):
    """Something the user gave us is wrong. The message names it; the command line exits 2 without a traceback."""


class CheckError(Exception):
    """A trial could not be brought to its end. The command line exits 1."""


def first_problem(error: ValidationError) -> str:
    return word_problem(error.errors()[0])


def word_problem(problem: Mapping[str, Any]) -> str:
    place = ".".join(str(part) for part in problem["loc"] if part != "[key]")
    message = problem["msg"].removeprefix("Value error, ")
    if plainly := PLAINLY.get(problem["type"]):
        with suppress(TypeError, ValueError):  # a limit that is no number, such as a date
            message = plainly.format(input=problem.get("input"), **problem.get("ctx", {}))
    return f"{place}: {message}" if place else message
