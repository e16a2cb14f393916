"""Serves a web application on a socket that is listening already."""

import asyncio
import resource
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from counterd.panel.connections import Connection, Connections

# Longer than Prometheus waits between scrapes, so that it keeps the connection on which it gave its password.
KEEP_ALIVE_S = 330


async def serve(app: ASGIApp, listener: socket.socket, certificate: Path | None, key: Path | None) -> None:
    """Until it is cancelled."""
    options = uvicorn.Config(
        app,
        log_level="error",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        date_header=False,
        timeout_keep_alive=KEEP_ALIVE_S,
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    options.load()
    shared = uvicorn.Server(options).server_state

    def speaker(connection: Connection) -> asyncio.Protocol:
        protocol: Callable[..., asyncio.Protocol] = options.http_protocol_class
        return protocol(config=options, server_state=shared, app_state={"connection": connection})

    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    await Connections().accept(listener, speaker, options.ssl)
