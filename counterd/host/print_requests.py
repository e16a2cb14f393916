"""What became of the latest requests to print, kept on disk so that none prints again after a restart."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

from counterd.files import write_whole
from counterd.ledger.ledger import REQUESTS_KEPT

FILE_NAME = "receipts.json"
MOST_KEPT = max(REQUESTS_KEPT.values())
Json = dict[str, Any]


class PrintRequests:
    """Each call blocks, so it belongs on a thread."""

    def __init__(self, state: Path) -> None:
        self._path = state / FILE_NAME
        self._since_start: dict[str, Json] = {}

    def before_the_start(self, request: str) -> Json | None:
        """Answered once. From then on the dispatcher knows the request, and in time lets its identifier go."""
        return self._earlier.pop(request, None)

    def keep(self, request: str, reply: Json | None) -> None:
        """None says that nothing was printed, so that a repeat may try again."""
        self._since_start.pop(request, None)
        if reply:
            self._since_start[request] = reply
        self._since_start = dict(list(self._since_start.items())[-MOST_KEPT:])
        latest = list((self._earlier | self._since_start).items())[-MOST_KEPT:]
        write_whole(self._path, json.dumps(dict(latest)).encode())

    @cached_property
    def _earlier(self) -> dict[str, Json]:
        try:
            return dict(json.loads(self._path.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return {}
