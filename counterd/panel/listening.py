"""Takes a port for pages, and says why if it cannot."""

import errno
import socket
import ssl

from counterd.errors import InputError
from counterd.machine.ports import describe
from counterd.panel.settings import PanelSettings


def check_certificate(settings: PanelSettings) -> None:
    try:
        if settings.tls_certificate:
            ssl.create_default_context(ssl.Purpose.CLIENT_AUTH).load_cert_chain(
                settings.tls_certificate, settings.tls_key, ""
            )
    except OSError as error:
        raise InputError(
            f"{settings.tls_certificate}: the panel's certificate and key cannot be used ({error})"
        ) from None


def bind(address: str, port: int, user: str = "the panel") -> socket.socket:
    try:
        return socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
    except OSError as error:
        cause = describe(error)
        if error.errno == errno.EADDRNOTAVAIL:
            cause = f"this computer does not have the address {address}"
        raise InputError(f"{user} cannot use port {port}: {cause}") from None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listen(settings: PanelSettings) -> socket.socket:
    check_certificate(settings)
    return bind(settings.address, settings.port)


def url_of(settings: PanelSettings, listener: socket.socket | None) -> str:
    host = f"[{settings.address}]" if ":" in settings.address else settings.address
    port = listener.getsockname()[1] if listener else settings.port
    return f"{settings.scheme}://{next(iter(settings.names), host)}:{port}/"
