from pydantic import ValidationError


class InputError(Exception):
    """Something the user gave us is wrong. The message names it; the command line exits 2 without a traceback."""


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message
