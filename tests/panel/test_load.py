import shutil

from benchmarks.busy_panel import count_under_load
from tests.support.helpers import require


def test_totals_hold_while_the_panel_is_busy(tmp_path):
    """Whether any verdict is late depends on the computer, and is left to the benchmark."""
    require(shutil.which("chromium"), "Chromium")
    result = count_under_load(tmp_path, 120)
    assert result["totals_agree"]
    assert not result["faults"]
    assert len(result["served"]) == 3
    assert all(result["served"].values())
