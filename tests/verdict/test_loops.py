import os
import subprocess
import sys

import numpy as np
import pytest

from counterd.verdict.loops import compile_loops, loop

pytestmark = pytest.mark.offline

PROGRAM = """
from counterd.verdict.loops import loop

@loop("i8")
def doubled(number):
    return 2 * number

print(doubled(21), "loaded" if doubled.compiled.stats.cache_hits else "compiled")
"""


def start(folder, cache):
    program = folder / "program.py"
    if not program.exists():
        program.write_text(PROGRAM)
        # Nothing can be made inside a file, even by root.
        (folder / "__pycache__").touch()
    nowhere = str(program / "home")
    places = {"NUMBA_CACHE_DIR": str(cache or nowhere), "HOME": nowhere, "XDG_CACHE_HOME": nowhere}
    return subprocess.check_output([sys.executable, program], env=os.environ | places, text=True).strip()


def test_compiled_code_is_kept_and_a_damaged_cache_mends_itself(tmp_path):
    cache = tmp_path / "cache"
    assert [start(tmp_path, cache) for _ in range(2)] == ["42 compiled", "42 loaded"]
    for kept in cache.rglob("*.nb?"):
        kept.write_bytes(b"")
    assert [start(tmp_path, cache) for _ in range(3)] == ["42 compiled", "42 compiled", "42 loaded"]


def test_loops_run_where_no_folder_is_writable(tmp_path):
    assert start(tmp_path, None) == "42 compiled"


def test_other_types_are_refused_and_not_compiled():
    first = loop("f4[::1]")(lambda numbers: numbers[0])
    compile_loops()
    assert first(np.ones(1, np.float32)) == 1
    with pytest.raises(TypeError):
        first(np.ones(1, np.float64))


def test_loading_a_pack_does_not_import_numba():
    program = (
        "import sys, counterd.config, counterd.verdict.jury, counterd.verdict.pack as packs;"
        "packs.load_pack('XTS'); sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
