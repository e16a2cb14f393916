"""Asks of the panel what the operator's page does: the event stream, the rejected notes and their pictures."""

import json
import secrets
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse
from pathlib import Path
from typing import Any

from counterd.panel.users import User, Users

NAME = "soak"
RETRY_S = 0.5


class Viewer:
    def __init__(self, state: Path, port: Callable[[], int]) -> None:
        self.status: dict[str, Any] = {}  # as last shown
        self.events = self.pictures = 0
        self._port, self._password, self._cookie = port, secrets.token_hex(16), ""
        self._newest_shown = 0
        Users(users={NAME: User.create("operator", self._password)}).write(state)
        self._ended = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def close(self) -> None:
        self._ended.set()

    def _run(self) -> None:
        while not self._ended.wait(RETRY_S):
            with suppress(OSError, HTTPException, ValueError):
                if self._port():
                    self._watch()

    def _watch(self) -> None:
        with self._open("login", {"name": NAME, "password": self._password}) as login:
            self._cookie = login.headers["set-cookie"].partition(";")[0]
        with self._open("events") as events:
            while (line := events.readline()) and not self._ended.is_set():
                if line.startswith(b"data:"):
                    before, self.status, self.events = self.status, json.loads(line[5:]), self.events + 1
                    if self.status["rejected"] != before.get("rejected"):
                        self._show_rejects()

    def _show_rejects(self) -> None:
        with self._open("rejects") as rejects:
            notes = json.load(rejects)
        for note in reversed(notes):
            if note["seq"] > self._newest_shown and note.get("evidence"):
                self._newest_shown = note["seq"]
                with self._open(f"records/{note['seq']}/thumbnail") as picture:
                    self.pictures += bool(picture.read())

    def _open(self, path: str, body: dict[str, str] | None = None) -> HTTPResponse:
        headers = {"cookie": self._cookie, "content-type": "application/json", "connection": "close"}
        with closing(HTTPConnection("127.0.0.1", self._port(), timeout=30)) as connection:
            connection.request("POST" if body else "GET", f"/api/{path}", json.dumps(body) if body else None, headers)
            response = connection.getresponse()
        if response.status != 200:
            response.close()
            raise HTTPException(response.status)
        return response
