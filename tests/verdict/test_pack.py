import io
import json
import tracemalloc
import zipfile
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from counterd.errors import InputError
from counterd.verdict.pack import load_pack, unpack

KRW = load_pack("krw")


def with_member(name, content):
    changed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(KRW.content)) as old, zipfile.ZipFile(changed, "w") as new:
        for member in old.namelist():
            new.writestr(member, content if member == name else old.read(member))
    return changed.getvalue()


def npy(array):
    np.save(stored := io.BytesIO(), array, allow_pickle=True)
    return stored.getvalue()


def manifest(**changes):
    return json.dumps(KRW.manifest.model_dump(mode="json") | changes)


@pytest.mark.parametrize(
    ("member", "content", "message"),
    [
        ("manifest.json", manifest(version=5), "upgrade counterd"),
        ("manifest.json", manifest(looks=[{"design": 99, "face": "front"}]), "no design"),
        ("manifest.json", "[]", "damaged"),
        ("manifest.json", "[" * 100_000, "damaged"),
        ("network.onnx", b"nonsense", "does not run"),
        ("templates.npy", npy(np.array([print], object)), "does not fit"),
        ("head_weight.npy", npy(KRW.arrays["head_weight"] * np.nan), "not finite"),
    ],
    ids=range(7),
)
def test_a_bad_part_is_named(member, content, message):
    with pytest.raises(InputError, match=f"my.pack: .*{message}"):
        unpack(with_member(member, content), "my.pack")


@settings(max_examples=60)
@given(st.integers(-700, len(KRW.content) - 1), st.integers(1, 255), st.booleans())
def test_a_damaged_pack_is_refused_or_unchanged(place, flip, truncate):
    damaged = bytearray(KRW.content)
    damaged[place] ^= flip
    try:
        pack = unpack(bytes(damaged[:place] if truncate else damaged), "my.pack")
    except InputError:
        return
    assert pack.manifest == KRW.manifest
    assert all(np.array_equal(pack.arrays[key], KRW.arrays[key]) for key in KRW.arrays)


@pytest.mark.parametrize(
    ("name", "design", "size"),
    [
        ("USD", "20 USD colour", (156, 66.3)),
        ("EUR", "100 EUR first", (147, 82)),
        ("EUR", "100 EUR europa", (147, 77)),
        ("KRW", "50000 KRW", (154, 68)),
    ],
)
def test_real_packs_carry_real_sizes_and_no_picture(name, design, size):
    pack = load_pack(name)
    assert {each.name: each.size_mm for each in pack.manifest.designs}[design] == size
    assert pack.manifest.infrared is None
    assert "reference_planes" not in pack.arrays


@pytest.mark.parametrize(("method", "message"), [(zipfile.ZIP_DEFLATED, "CRC"), (zipfile.ZIP_BZIP2, "deflate")])
def test_a_pack_that_understates_its_size_is_refused_in_little_memory(method, message):
    with zipfile.ZipFile(lying := io.BytesIO(), "w", method) as archive:
        archive.writestr("manifest.json", bytes(20_000_000))
        archive.getinfo("manifest.json").file_size = 100
    with peak_memory() as peak, pytest.raises(InputError, match=message):
        unpack(lying.getvalue(), "my.pack")
    assert peak[0] < 2_000_000


def test_a_huge_manifest_is_not_parsed():
    with pytest.raises(InputError, match=r"manifest\.json unpacks to more than 10 MB"):
        unpack(with_member("manifest.json", " " * 10_000_001), "my.pack")


@contextmanager
def peak_memory():
    peak = []
    tracemalloc.start()
    try:
        yield peak
    finally:
        peak.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
