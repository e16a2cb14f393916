"""`counterd office serve` as a process, and a network in front of it that can be cut."""

import socket
import subprocess
import threading
from contextlib import closing, suppress

import httpx

from counterd.office.credentials import read_credential
from counterd.office.database import connect, database_url
from counterd.office.enrolling import enrol
from counterd.panel.listening import free_port
from counterd.panel.users import User, Users
from counterd.rig.processes import COUNTERD, wait_for

PASSWORD = "a long password"


class OfficeProcess:
    def __init__(self, folder, url):
        self.folder, self.url, self.state = folder, url, folder / "office"
        self.port, self.machines_port, self.process = free_port(), free_port(), None
        self.pages = f"http://127.0.0.1:{self.port}/"
        Users(users={"sam": User.create("supervisor", PASSWORD)}).write(self.state)
        self.client = httpx.Client(base_url=self.pages, auth=("sam", PASSWORD), timeout=120, trust_env=False)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.client.close()

    def database(self):
        return closing(connect(database_url(self.url, self.state), create=True))

    def enrol(self, names, port=None):
        url, files = f"https://127.0.0.1:{port or self.machines_port}", [self.folder / f"{x}.credential" for x in names]
        with self.database() as database:
            for name, file in zip(names, files, strict=True):
                enrol(database, self.state, name, url, file)
        return [read_credential(file) for file in files]

    def launch(self):
        if self.process is None or self.process.poll() is not None:
            ports = ["--port", self.port, "--machines-port", self.machines_port]
            command = [*COUNTERD, "office", "serve", "--state", self.state, "--database", self.url, *ports]
            with (self.folder / "office.log").open("a") as log:
                self.process = subprocess.Popen(list(map(str, command)), stderr=log)

    def start(self):
        def answers():
            self.launch()
            with suppress(httpx.TransportError):
                return self.client.get("api/machines").is_success

        wait_for(answers, what="the office", every_s=0.2)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def get(self, path, **query):
        return self.client.get(f"api/{path}", params=query).raise_for_status().json()


class Network:
    """Passes bytes on to one port of this computer. A cut ends every connection, wherever it has got to."""

    def __init__(self, target):
        self._target, self._open, self.up = target, [], True
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.up, ended, self._open = False, self._open, []
        for each in ended:
            _end(each)

    def close(self):
        self.cut()
        _end(self._listener)

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                try:
                    if not self.up:
                        raise ConnectionError
                    far = socket.create_connection(("127.0.0.1", self._target))
                except OSError:
                    _end(near)
                    continue
                self._open += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=_pass_on, args=ends, daemon=True).start()


def _pass_on(source, target):
    with suppress(OSError):
        while chunk := source.recv(16384):
            target.sendall(chunk)
    _end(target)


def _end(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
