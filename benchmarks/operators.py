"""The operators of the tests, for many more steps. A failure prints the steps that led to it."""

from typing import Annotated

import typer
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from counterd.cli.output import json_line
from tests.support.card_operator import CarelessWithCards, WithCards
from tests.support.operators import SEEN, Fallible, Obedient, on_a_machine

OPERATORS = {"obedient": Obedient, "fallible": Fallible, "cards": WithCards, "careless": CarelessWithCards}


def main(
    operator: Annotated[str, typer.Argument(help="obedient, fallible, or with header cards: cards or careless")],
    steps: int = 50_000,
    first_seed: int = 0,
    resting: Annotated[str, typer.Option(help="The pocket without a gate: reject, stacker or single")] = "reject",
) -> None:
    some_runs = settings(
        max_examples=20,
        stateful_step_count=80,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    number = first_seed
    while SEEN["steps"] < steps:
        run_state_machine_as_test(seed(number)(on_a_machine(OPERATORS[operator], resting)), settings=some_runs)
        number += 1
    json_line(operator=operator, resting=resting, seeds=number - first_seed, **dict(sorted(SEEN.items())))


if __name__ == "__main__":
    typer.run(main)
