"""Files for a browser to save."""

from collections.abc import Iterator
from itertools import chain, islice

from fastapi.responses import StreamingResponse


def download(name: str) -> dict[str, str]:
    return {"content-disposition": f'attachment; filename="{name}"'}


def streamed_lines(lines: Iterator[str], name: str) -> StreamingResponse:
    chunks = iter(lambda: "".join(islice(lines, 200)), "")
    first = next(chunks, "")  # so that a bad filter is an error, and not an empty file
    media_type = "text/csv" if name.endswith(".csv") else "application/jsonl"
    return StreamingResponse(chain([first], chunks), headers=download(name), media_type=media_type)
