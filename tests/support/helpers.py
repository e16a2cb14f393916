import json
import os
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import strategies as st

from counterd.rig.processes import COUNTERD

ROOT = Path(__file__).parents[2]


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
