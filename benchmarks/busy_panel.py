"""Counting at 2,000 notes a minute under a live page, four event streams, a stalled client, heat maps and exports."""

import socket
import tempfile
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import typer
from playwright.sync_api import sync_playwright

from counterd.cli.output import json_line
from counterd.panel.listening import free_port
from counterd.panel.users import User, Users
from counterd.rig.processes import wait_for
from tests.support.browser import PASSWORD, launch
from tests.support.rig import Rig


def count_under_load(folder: Path, notes: int) -> dict[str, Any]:
    port, done, served = free_port(), threading.Event(), Counter[str]()
    url = f"http://127.0.0.1:{port}"
    Users(users={"sam": User.create("supervisor", PASSWORD)}).write(folder / "state")
    settings = {"panel": {"port": port}, "simulation": {"distinct_notes": min(notes, 200), "forgeries": 0.1}}
    with (
        Rig(folder, rate=2000, **settings) as rig,
        httpx.Client(base_url=url, timeout=60) as web,
        sync_playwright() as playwright,
    ):
        rig.do("forge toner")
        rig.start()
        rig.run_hopper()
        web.post("/api/login", json={"name": "sam", "password": PASSWORD}).raise_for_status()
        page = launch(playwright).new_page(viewport={"width": 800, "height": 480})
        page.context.add_cookies([{"name": name, "value": value, "url": url} for name, value in web.cookies.items()])
        page.goto(url)
        page.wait_for_selector("#rejects img")

        def listen() -> None:
            with web.stream("GET", "/api/events") as events:
                for line in events.iter_lines():
                    served["events"] += line.startswith("data")
                    if done.is_set():
                        return

        def heat_map() -> None:
            seq = web.get("/api/records", params={"unreviewed": True, "limit": 1}).json()[0]["seq"]
            served["heat maps"] += web.get(f"/api/records/{seq}/pictures/vis?show=value").is_success

        def export() -> None:
            served["exports"] += web.get("/api/export/records.csv").is_success

        def repeat(work: Callable[[], None]) -> None:
            with suppress(httpx.HTTPError):
                while not done.is_set():
                    work()

        clients = [threading.Thread(target=repeat, args=[work]) for work in (*[listen] * 4, heat_map, export)]
        with closing(socket.socket()) as stalled:
            stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
            stalled.connect(("127.0.0.1", port))
            cookie = "; ".join(f"{name}={value}" for name, value in web.cookies.items())
            stalled.sendall(f"GET /api/events HTTP/1.1\r\nHost: 127.0.0.1\r\nCookie: {cookie}\r\n\r\n".encode())
            try:
                for client in clients:
                    client.start()
                rig.do(f"load {notes}")
                rig.call("start")
                wait_for(
                    lambda: page.wait_for_timeout(1000) or rig.call("status")["state"] != "feeding", 60 + notes / 10
                )
            finally:
                done.set()
                for client in clients:
                    client.join()
        records, status = rig.records("note"), rig.call("status")
        page.wait_for_selector(f"#total:has-text('{rig.stacked_value():,}')")
        times = [note["latency_ms"] for note in records if note["latency_ms"]]
        return {
            "notes": len(records),
            "late": sum(note["reason"] == "late" for note in records),
            "latency_ms": np.percentile(times, (50, 99, 100)).round(1).tolist(),
            "totals_agree": int(status["totals"]["XTS"]) == rig.stacked_value(),
            "faults": status["faults"],
            "served": dict(served),
        }


def main(notes: int = 4000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        json_line(**count_under_load(Path(folder), notes))


if __name__ == "__main__":
    typer.run(main)
