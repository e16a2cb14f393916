import json
import os
import subprocess
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from counterd.cli.output import configure_logging
from counterd.rig.processes import COUNTERD
from counterd.tray.coco import read_coco
from counterd.verdict.judge import Judge
from counterd.verdict.pack import load_pack
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.xts.mint import Mint

ROOT = Path(__file__).parent.parent
CLEAR_PHOTO = "38950c4145d3.jpg"

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=100, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
configure_logging()


def require(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def counterd(*arguments, status=0, **options):
    done = subprocess.run([*COUNTERD, *map(str, arguments)], capture_output=True, text=True, timeout=400, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def chunked(content, data):
    cuts = sorted(data.draw(st.lists(st.integers(0, len(content)), max_size=20)))
    return [content[start:end] for start, end in pairwise([0, *cuts, len(content)])]


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture(scope="session")
def real_notes():
    folder = ROOT.parent / "shared" / "data" / "notes"
    require(folder.is_dir(), "the real pictures in ../shared")
    return folder


@pytest.fixture(scope="session")
def real_photos(real_notes):
    return real_notes.with_name("photos")


@pytest.fixture(scope="session")
def clear_photo(real_photos):
    """A few euro coins, well apart and well lit."""
    return next(photo for photo in read_coco(real_photos / "train.json") if photo.path.name == CLEAR_PHOTO)


@pytest.fixture
def rng():
    return np.random.default_rng(2024)


@pytest.fixture
def mint(rng):
    return Mint(rng)


@pytest.fixture
def feeder(rng):
    return Feeder(Optics(), rng)


@pytest.fixture(scope="session")
def xts():
    return load_pack("XTS")


@pytest.fixture(scope="session")
def judge(xts):
    return Judge(xts)
