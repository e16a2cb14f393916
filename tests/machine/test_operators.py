"""A seeded few of the runs that benchmarks/operators.py makes."""

import pytest
from hypothesis import Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.support.card_operator import CarelessWithCards, WithCards
from tests.support.operators import Fallible, Obedient, on_a_machine

pytestmark = pytest.mark.offline

TestAnOperatorWhoFollowsTheAdvice = Obedient.TestCase
TestAnOperatorWhoFollowsTheAdvice.settings = settings(max_examples=25, stateful_step_count=40)
TestAnOperatorWhoDoesAnything = Fallible.TestCase
TestAnOperatorWhoDoesAnything.settings = settings(max_examples=25, stateful_step_count=60)


@pytest.mark.parametrize("resting", ["single", "stacker"])
@pytest.mark.parametrize("operator", [Obedient, Fallible])
def test_both_operators_on_a_machine_that_rests_on_a_stacker(operator, resting):
    few = settings(max_examples=5, stateful_step_count=40, phases=[Phase.generate])
    run_state_machine_as_test(seed(0)(on_a_machine(operator, resting)), settings=few)


@pytest.mark.parametrize("resting", ["reject", "single", "stacker"])
@pytest.mark.parametrize("operator", [WithCards, CarelessWithCards])
def test_both_operators_with_header_cards(operator, resting):
    few = settings(max_examples=6, stateful_step_count=30, phases=[Phase.generate])
    run_state_machine_as_test(seed(0)(on_a_machine(operator, resting)), settings=few)
