"""What the review desk says and shows of a note."""

import numpy as np
import pytest

from counterd.audit.reader import read_log
from counterd.audit.rejudging import rejudge
from counterd.audit.scores import scores_of
from counterd.cli.attending import feed_all
from counterd_drivers.simulator.damage import damaged
from tests.support.logs import notes
from tests.support.simulated import Simulated

pytestmark = pytest.mark.offline


def judged_again(state):
    with read_log(state) as log:
        return [rejudge(log, note) for note in notes(state)]


def test_a_note_that_lay_upside_down_is_shown_as_its_finding_describes_it(xts, mint, feeder, tmp_path):
    forgery = mint.note("20", kind="no_thread", wear=0)
    Simulated(xts, [feeder.pick(forgery), feeder.pick(forgery.turned())]).run(state=tmp_path)
    upright, turned = judged_again(tmp_path)
    assert (upright.note.record.direction, turned.note.record.direction) == ("A", "B")
    for part in ("planes", "reference", "departure"):
        wanted, lying, shown = (
            getattr(x, part)["irt"].ravel() for x in (upright.upright, turned.explanation, turned.upright)
        )
        assert np.corrcoef(wanted, shown)[0, 1] > np.corrcoef(wanted, lying)[0, 1], part
    worst = scores_of(turned.note.record)[0]
    assert (worst.title, worst.allowed, worst.beyond) == ("Infrared", "at most 1.00", True)


def test_a_genuine_unfit_note_is_not_called_suspect(xts, mint, feeder, rng, tmp_path):
    async def sort_by_fitness(app):
        await app.command("mode", name="fitness")
        await feed_all(app, rig.mechanism)

    sheets = [
        damaged(mint.note("20", wear=0), kind, size, rng)
        for kind, size in (("hole", 30), ("tape", 1200), ("tape", 900))
    ]
    rig = Simulated(xts, [feeder.pick(sheet) for sheet in sheets])
    rig.run(sort_by_fitness, tmp_path)
    unfit = [each for each in judged_again(tmp_path) if each and each.note.record.reason == "unfit"]
    assert "suspect" in {each.verdict.reason for each in unfit}  # by its pictures, with no allowance for damage
    assert {each.conclusion.partition(".")[0] for each in unfit} == {"It was found genuine"}
