"""Starts `counterd run` as a service manager would, with its panel, against the simulator."""

from contextlib import closing
from pathlib import Path
from statistics import median

from counterd.config import Config
from counterd.rig.processes import Processes, memory_mb, wait_for
from counterd.rig.viewer import Viewer
from counterd.verdict.pack import shipped_names

STARTS = 3
NOTES = 100


def measure_start_up(config: Config, folder: Path, notes: int) -> dict[str, float]:
    """The median time until ready, and the memory once some notes have been counted and shown."""
    kept = {"pack", "authenticate", "transport", "serials", "fitness", "simulation"}
    settings = config.model_dump(mode="json", include=kept) | {"panel": {"port": 0}}
    settings["pack"] = [x if x.upper() in shipped_names() else str(Path(x).absolute()) for x in config.pack]
    settings["simulation"] |= {"distinct_notes": 10, "jams": 0}
    with Processes(folder, settings) as machine:
        seconds = []
        for _ in range(STARTS):
            machine.stop()
            seconds.append(machine.start())
        with closing(Viewer(machine.state, lambda: machine.panel_port)) as viewer:
            machine.do(f"load {min(notes, NOTES)}", "forge")
            machine.run_hopper()
            wait_for(lambda: viewer.pictures, what="the panel")
        return {
            "ready_s": round(median(seconds), 2),
            "daemon_peak_mb": round(memory_mb(machine.daemon_pid, "VmHWM")),
            "with_panel_mb": round(sum(memory_mb(pid, "Pss") for pid in (machine.daemon_pid, machine.panel_pid))),
        }
