"""The panel's process. The daemon starts it with a listening socket and a link to itself."""

import asyncio
import os
import signal
import socket
import sys
from pathlib import Path

# Before the slow imports: on a small computer, the verdict path must win every contest for a core.
os.nice(19)


async def main(listening: int, linked: int) -> None:
    from counterd.panel.app import create_app
    from counterd.panel.context import Context
    from counterd.panel.link import Link
    from counterd.panel.messages import Welcome
    from counterd.panel.passwords import Passwords
    from counterd.panel.serving import serve
    from counterd.panel.sessions import Sessions

    reader, writer = await asyncio.open_connection(sock=socket.socket(fileno=linked), limit=1 << 22)
    welcome, link = Welcome.model_validate_json(await reader.readline()), Link(reader, writer)
    settings, state = welcome.settings, Path(welcome.state)
    app = create_app(Context(settings, state, welcome.demo, Sessions(state, link), Passwords(state, link), link))
    serving = serve(app, socket.socket(fileno=listening), settings.tls_certificate, settings.tls_key)
    tasks = [asyncio.create_task(work) for work in (serving, link.run())]
    ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in ended:
        task.result()
    # Nothing here has state to save. This also ends any teaching or verifying that was started from here.
    os.killpg(os.getpid(), signal.SIGKILL)


asyncio.run(main(int(sys.argv[1]), int(sys.argv[2])))
