"""Loops that Numba compiles. It is slow to import, so that waits until a pack's checks are built.

Numba keeps the machine code in $NUMBA_CACHE_DIR, or beside the source, or in the user's cache folder. It compiles again
when a loop's own file changes, so a loop's steps and tunable constants belong in that file. Indices are not checked:
whoever calls a loop checks the shapes.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# A product and a sum may be fused, which changes only the rounding. Division by zero gives what it does in numpy.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy"}
_new_steps: list[Callable[..., Any]] = []
_new_loops: list["Loop[..., Any]"] = []
_compiling = threading.Lock()


class Loop(Generic[Arguments, Result]):
    def __init__(self, source: Callable[Arguments, Result], signature: str) -> None:
        self.source, self.signature = source, signature
        self.compiled: Callable[Arguments, Result] | None = None
        _new_loops.append(self)

    def __call__(self, *arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        if self.compiled is None:  # teaching measures notes without building any checks
            compile_loops()
        assert self.compiled is not None
        return self.compiled(*arguments, **named)


def loop(types: str) -> Callable[[Callable[Arguments, Result]], Loop[Arguments, Result]]:
    """For arguments of these types. Any others are refused, so nothing is compiled while a note waits."""
    return lambda source: Loop(source, f"({types},)")


def step(source: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Marks a function that loops call."""
    _new_steps.append(source)
    return source


def compile_loops() -> None:
    """All of them, since a pack that needs others may be loaded while notes are running."""
    from numba import typeof
    from numba.extending import register_jitable

    with _compiling:
        typeof(np.empty(0))  # or the first call would have modules to import
        while _new_steps:
            register_jitable(**_OPTIONS)(_new_steps.pop())
        while _new_loops:
            _new_loops[0].compiled = _compiled(_new_loops[0].source, _new_loops[0].signature)
            del _new_loops[0]


def _compiled(source: Callable[..., Any], signature: str) -> Any:
    from numba import njit

    try:
        return njit(signature, cache=True, **_OPTIONS)(source)
    except Exception:  # no folder is writable, the disk is full, or a power cut left a damaged file
        with suppress(RuntimeError, OSError):
            njit(cache=True)(source).recompile()  # this empties its cache, for the next start to fill
        return njit(signature, **_OPTIONS)(source)
