import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from counterd.errors import InputError


@contextmanager
def uploaded(content: bytes) -> Iterator[Path]:
    """As a file for the length of the block. Errors leave out its name, which means nothing to the sender."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "upload").write_bytes(content)
        try:
            yield path
        except InputError as error:
            raise InputError(str(error).removeprefix(f"{path}: ")) from None
