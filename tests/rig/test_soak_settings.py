import json
from decimal import Decimal

import pytest

from counterd.config import read_config
from counterd.rig import soak
from counterd.rig.truth import Truth

pytestmark = pytest.mark.offline


def test_a_soak_keeps_the_machines_own_settings(monkeypatch, tmp_path):
    assert (soak.usual_rate("basic"), soak.usual_rate("single-pocket")) == (2000, 1000)
    own = soak._example("single-pocket") | {"serials": None, "simulation": {"dpi": 200}}
    monkeypatch.setattr(soak, "_example", lambda _: own)
    (tmp_path / "machine.yaml").write_text(json.dumps(soak.soak_settings("any", tmp_path, 400, 700)))
    config = read_config(tmp_path / "machine.yaml")
    assert (config.transport.single_pocket, config.transport.notes_per_minute) == (True, 700)
    assert (config.serials.reject_duplicates, config.simulation.dpi) == (False, 200)


def test_the_truth_leaves_out_only_the_stacker_that_is_fed_again(tmp_path):
    def land(*notes):
        with (tmp_path / "truth").open("a") as file:
            file.writelines(json.dumps(dict(zip(("landed", "value", "kind"), x, strict=True))) + "\n" for x in notes)

    truth = Truth(tmp_path / "truth", ["a", "b"])
    land(("a", "5", "genuine"), ("b", "20", "genuine"), ("b", "50", "toner"), ("suspects", "10", "toner"))
    assert truth.take_out(["a", "suspects"]) == 1
    truth.feed_again(truth.take_out(["a", "b"]))
    land(("b", "20", "genuine"), ("suspects", "50", "toner"))
    assert (truth.end_deposit(), truth.forgeries_kept) == (Decimal(25), 0)
    land(("a", "100", "toner"))
    assert (truth.end_deposit(), truth.forgeries_kept, truth.fed()) == (Decimal(100), 1, 7)
