"""Turns away what another web page could send, and bodies that are too large, before the application sees them."""

from starlette.datastructures import URL, Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from counterd.panel.settings import PanelSettings

LARGEST_BODY = 8_000
LARGEST_PICTURE = 60_000_000
LARGEST_TABLE = 2_000_000
LARGEST_BY_PATH = {
    **dict.fromkeys(("/api/demo/picture", "/api/tray/photo", "/api/publish/file"), LARGEST_PICTURE),
    **dict.fromkeys(("/api/expected/file", "/api/cards"), LARGEST_TABLE),
}
HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, settings: PanelSettings) -> None:
        self._app, self._scheme = app, settings.scheme
        self._names = {"localhost", "127.0.0.1", "::1", settings.address, *map(str.lower, settings.names)} - {
            "0.0.0.0",
            "::",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_hardened(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        if refusal := self._refusal(scope):
            await JSONResponse({"detail": refusal[1]}, refusal[0])(scope, receive, send_hardened)
        else:
            await self._app(scope, receive, send_hardened)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        try:
            known = "@" not in host and "/" not in host and URL(f"//{host}").hostname in self._names
        except ValueError:
            known = False
        # A page that points its own name at this address is caught here.
        if not known:
            return 403, "this is not one of the panel's names"
        own = f"{self._scheme}://{host}"
        from_elsewhere = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if headers.get("origin", own) != own or (from_elsewhere and not scope["path"].endswith("/")):
            return 403, "requests from other pages are refused"
        if "transfer-encoding" in headers:
            return 411, "send a Content-Length"
        largest = LARGEST_BY_PATH.get(scope["path"], LARGEST_BODY)
        if int(headers.get("content-length", 0)) > largest:
            return 413, f"too large: the limit is {largest:,} bytes"
        return None
