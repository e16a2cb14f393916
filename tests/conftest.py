from contextlib import ExitStack

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from counterd.cli.output import configure_logging
from counterd.tray.coco import read_coco
from counterd.verdict.judge import Judge
from counterd.verdict.pack import load_pack
from counterd.verdict.pack_set import PackSet
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.xts.mint import Mint
from tests.support.bench import open_bench
from tests.support.helpers import ROOT, require
from tests.support.papers import Papers

CLEAR_PHOTO = "38950c4145d3.jpg"

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=100, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
configure_logging()


@pytest.fixture(scope="session")
def real_notes():
    folder = ROOT.parent / "shared" / "data" / "notes"
    require(folder.is_dir(), "the real pictures in ../shared")
    return folder


@pytest.fixture(scope="session")
def real_photos(real_notes):
    return real_notes.with_name("photos")


@pytest.fixture(scope="session")
def real_scans(real_notes):
    return real_notes.with_name("scans")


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
def packs(xts):
    return PackSet.of(xts)


@pytest.fixture(scope="session")
def judge(xts):
    return Judge(xts)


@pytest.fixture
def make_bench(tmp_path):
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(open_bench(tmp_path, *arguments, **options))


@pytest.fixture
def papers(tmp_path):
    """Of the bench's log."""
    return Papers(tmp_path)
