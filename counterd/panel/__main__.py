"""The panel's process. The daemon starts it with a listening socket and a link to itself."""

import asyncio
import os
import resource
import signal
import socket
import sys
from collections.abc import Callable
from pathlib import Path

# Before the slow imports: on a small computer, the verdict path must win every contest for a core.
os.nice(19)
# Longer than Prometheus waits between scrapes, so that it keeps the connection on which it gave its password.
KEEP_ALIVE_S = 330


async def main(listening: int, linked: int) -> None:
    import uvicorn

    from counterd.panel.app import create_app
    from counterd.panel.connections import Connection, Connections
    from counterd.panel.context import Context
    from counterd.panel.link import Link
    from counterd.panel.messages import Welcome
    from counterd.panel.passwords import Passwords
    from counterd.panel.sessions import Sessions

    reader, writer = await asyncio.open_connection(sock=socket.socket(fileno=linked), limit=1 << 22)
    welcome, link = Welcome.model_validate_json(await reader.readline()), Link(reader, writer)
    settings, state = welcome.settings, Path(welcome.state)
    options = uvicorn.Config(
        create_app(Context(settings, state, welcome.demo, link, Sessions(state, link), Passwords(state, link))),
        log_level="error",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_S,
        ssl_certfile=settings.tls_certificate,
        ssl_keyfile=settings.tls_key,
    )
    options.load()
    server = uvicorn.Server(options)

    def speaker(connection: Connection) -> asyncio.Protocol:
        protocol: Callable[..., asyncio.Protocol] = options.http_protocol_class
        return protocol(config=options, server_state=server.server_state, app_state={"connection": connection})

    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    accepting = Connections().accept(socket.socket(fileno=listening), speaker, options.ssl)
    tasks = [asyncio.create_task(work) for work in (server.serve(sockets=[]), accepting, link.run())]
    ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in ended:
        task.result()
    # Nothing here has state to save. This also ends any teaching or verifying that was started from here.
    os.killpg(os.getpid(), signal.SIGKILL)


asyncio.run(main(int(sys.argv[1]), int(sys.argv[2])))
