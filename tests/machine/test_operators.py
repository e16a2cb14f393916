"""A seeded few of the runs that benchmarks/operators.py makes."""

import pytest
from hypothesis import settings

from tests.support.operators import Fallible, Obedient

pytestmark = pytest.mark.offline

TestAnOperatorWhoFollowsTheAdvice = Obedient.TestCase
TestAnOperatorWhoFollowsTheAdvice.settings = settings(max_examples=25, stateful_step_count=40)
TestAnOperatorWhoDoesAnything = Fallible.TestCase
TestAnOperatorWhoDoesAnything.settings = settings(max_examples=25, stateful_step_count=60)
