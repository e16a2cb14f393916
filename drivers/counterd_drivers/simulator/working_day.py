"""A morning's work for the simulated machine: small deposits, each behind its header card."""

from dataclasses import dataclass

from numpy.random import Generator

from counterd_drivers.simulator.xts.mint import VALUES

USUAL_DEPOSITS, MOST_DEPOSITS = 20, 200
NOTES = (3, 9)  # in a deposit
# By its place among every twenty. The rest are as declared.
SHORT, OVER, WITH_A_FORGERY = (4, 17), (9,), (13,)


@dataclass(frozen=True)
class Bag:
    reference: str
    declared: int
    values: list[str]
    forged: str | None  # the value of one more note, which is declared too


def bags(count: int, rng: Generator) -> list[Bag]:
    """Their references are numbered on from a number that depends on the seed."""
    first, packed = 1000 * int(rng.integers(10, 1000)), []
    for place in range(1, count + 1):
        values = [str(value) for value in rng.choice(VALUES, rng.integers(NOTES[0], NOTES[1] + 1))]
        declared, forged = sum(map(int, values)), None
        if place % USUAL_DEPOSITS in SHORT:
            declared += int(rng.choice((10, 20, 50)))
        elif place % USUAL_DEPOSITS in OVER:
            declared -= int(values[0])
        elif place % USUAL_DEPOSITS in WITH_A_FORGERY:
            declared, forged = declared + 50, "50"
        packed.append(Bag(f"BAG-{first + place}", declared, values, forged))
    return packed
