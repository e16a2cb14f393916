import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from counterd.errors import InputError


def check_writable(path: Path) -> None:
    """Before long work, so that it is not lost at the end."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path}: " + ("this is a folder; name a file" if path.is_dir() else "no such folder"))


@contextmanager
def whole_file(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """An earlier file of that name stays until the new one is complete and on disk."""
    check_writable(path)
    if path.exists() and (not path.is_file() or path.parent == Path("/dev")):  # such as a printer
        with path.open("ab") as device:
            yield device
        return
    partial = path.with_name(f".{path.name}.partial")
    partial.unlink(missing_ok=True)
    try:
        with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def write_whole(path: Path, content: bytes, mode: int = 0o666) -> None:
    with whole_file(path, mode) as file:
        file.write(content)
