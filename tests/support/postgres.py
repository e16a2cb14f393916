"""A PostgreSQL server of the test's own, which may be killed."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg

from counterd.panel.listening import free_port
from counterd.rig.processes import wait_for


def programs() -> Path | None:
    """Debian keeps them off the path."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True), shutil.which("initdb")]
    return Path(found[0]).parent if found[0] else None


class Postgres:
    def __init__(self, **settings) -> None:
        self.folder, self.port, self._numbers = (
            Path(tempfile.mkdtemp(prefix="postgres-")),
            free_port(),
            itertools.count(),
        )
        self._settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", "port": self.port} | settings
        self._as = {"cwd": self.folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # it will not run as root
            shutil.chown(self.folder, "nobody")
            self._as["user"] = "nobody"
        self.server: subprocess.Popen | None = None

    def __enter__(self):
        options = ["--no-sync", "--auth=trust", "--username=office", "--encoding=UTF8", "--locale=C.UTF-8"]
        subprocess.run([programs() / "initdb", *options, "data"], check=True, **self._as)
        self.start()
        return self

    def __exit__(self, *_):
        if self.server:
            self.server.send_signal(signal.SIGQUIT)
            self.server.wait()
        shutil.rmtree(self.folder)

    def url(self, name="postgres"):
        return f"postgresql://office@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"office{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        wait_for(self._answers, what="PostgreSQL")

    def kill(self):
        """With all its processes, and no chance to write anything."""
        server, self.server = self.server, None
        server.send_signal(signal.SIGSTOP)
        for child in Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split():
            with suppress(ProcessLookupError):
                os.kill(int(child), signal.SIGKILL)
        server.kill()
        server.wait()

    def _answers(self):
        if self.server is None or self.server.poll() is not None:  # it refuses while the killed ones linger
            settings = [f"--{name}={value}" for name, value in self._settings.items()]
            with (self.folder / "server.log").open("a") as log:
                self.server = subprocess.Popen(
                    [programs() / "postgres", "-D", "data", *settings], stderr=log, **self._as
                )
        try:
            psycopg.connect(self.url(), connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True
