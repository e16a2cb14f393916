from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

from counterd.imaging.note_files import Origin
from counterd.verdict.infrared import KIND_OF, KINDS, PLANES_SHAPE, InfraredCheck, Reference
from counterd.verdict.labels import Label
from counterd.verdict.manifest import Side
from counterd_models.examples import Example
from counterd_models.infrared_training import learn_infrared

pytestmark = pytest.mark.offline


def paper(rng, thread_at=None):
    planes = rng.normal(130, 2, PLANES_SHAPE).astype(np.uint8)
    if thread_at is not None:
        planes[2, :, thread_at] = 50
    return planes


def test_a_thread_may_stray_further_than_it_did_on_the_taught_notes(rng):
    labels = [Label(Path(), "XTS", Decimal(5), "front", "", str(group), "train", False) for group in range(16)]
    examples = [Example(x, None, [paper(rng, 60 + number % 2)], Origin(), None) for number, x in enumerate(labels)]
    model = learn_infrared({Side(design=0, face="front"): examples})
    check = InfraredCheck(Reference(model.planes[0]), model.statistics[0], model.limits)

    def lacks_its_thread(column):
        return check.departure(paper(rng, column)).scores[KINDS.index("line") == KIND_OF].max() > 1

    assert [column for column in (None, *range(55, 67)) if not lacks_its_thread(column)] == [59, 60, 61, 62]
