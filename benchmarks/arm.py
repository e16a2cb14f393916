"""The verdict path on aarch64 under qemu, from the Arm wheels of every library, against this computer's verdicts.

It needs root, debootstrap and qemu-user-static. FOLDER keeps the Arm system for the next run.
"""

import json
import os
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import typer

from counterd.cli.output import json_line
from counterd.config import read_config
from counterd.imaging.note_files import write_capture
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.xts.mint import Mint

PLATFORMS = ("manylinux2014_aarch64", "manylinux_2_26_aarch64", "manylinux_2_27_aarch64", "manylinux_2_28_aarch64")
CPUINFO = """processor\t: {}
Features\t: fp asimd
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3

"""
PACKS = {"basic": "XTS", "sorter": "XTS-SORTER"}


def run(*command: object, **environment: str) -> str:
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    ).stdout


def install(folder: Path, mirror: str | None) -> None:
    root, wheels = folder / "root", folder / "wheels"
    if not root.exists():
        options = ("--arch=arm64", "--variant=minbase", "--include=python3,libstdc++6", "--download-only")
        run("debootstrap", *options, "bookworm", root, *([mirror] if mirror else []))
        for package in (root / "var/cache/apt/archives").glob("*.deb"):
            run("dpkg", "-x", package, root)
    # ONNX Runtime crashes on this computer's own cpuinfo, which qemu would pass through. This is a Cortex-A72's.
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc/cpuinfo").write_text("".join(map(CPUINFO.format, range(os.cpu_count() or 1))))
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--wheel-dir", wheels, ".")
    # Libraries that come only as source are pure Python, and have just been built.
    wanted = ("--python-version=3.11", "--only-binary=:all:", *(f"--platform={name}" for name in PLATFORMS))
    target = ("--upgrade", "--target", folder / "site", "--find-links", wheels, *wheels.glob("counterd-*.whl"))
    run(sys.executable, "-m", "pip", "install", "--quiet", *wanted, *target)


def outcomes(output: str) -> dict[str, tuple[object, ...]]:
    keys = ("value", "direction", "authenticity", "reason", "serial", "fitness")
    lines = [json.loads(line) for line in output.splitlines()]
    return {line["source"]: tuple(line[key] for key in keys) for line in lines if line["type"] == "note"}


def main(folder: Path, notes: int = 20, mirror: str | None = None) -> None:
    folder = folder.absolute()
    install(folder, mirror)
    python = (
        "qemu-aarch64-static",
        "-cpu",
        "cortex-a72",
        "-L",
        folder / "root",
        folder / "root/usr/bin/python3.11",
        "-P",
    )
    for machine, pack in PACKS.items():
        build, rng = read_config(None, machine).simulation, np.random.default_rng(0)
        feeder, captures = Feeder(Optics(build), rng), folder / machine
        captures.mkdir(exist_ok=True)
        for number, sheet in enumerate(islice(Mint(rng, build).stack(forgeries=0.4), notes)):
            if scan := feeder.scan(sheet):
                write_capture(captures / f"{number:03}", scan.full_size(), scan.origin)
        count = ("-m", "counterd", "count", captures, "--pack", pack, "--machine", machine, "--json")
        here, there = (
            outcomes(run(sys.executable, *count)),
            outcomes(run(*python, *count, PYTHONPATH=str(folder / "site"))),
        )
        json_line(
            machine=machine,
            processor=run(*python, "-c", "import platform; print(platform.machine())").strip(),
            notes=len(here),
            genuine=sum("genuine" in outcome for outcome in there.values()),
            differing=[(source, own, there.get(source)) for source, own in here.items() if there.get(source) != own],
        )


if __name__ == "__main__":
    typer.run(main)
