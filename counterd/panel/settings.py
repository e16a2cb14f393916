import ipaddress
from typing import Self

from pydantic import Field, model_validator

from counterd.settings import ConfigPath, Settings

DEFAULT_PORT = 8460


class Printer(Settings):
    device: ConfigPath
    baud: int | None = Field(None, ge=300)  # for a serial printer
    columns: int = Field(42, ge=24, le=80)


class PanelSettings(Settings):
    address: str = "127.0.0.1"
    port: int = Field(DEFAULT_PORT, ge=0, le=65535)
    names: list[str] = Field([])  # by which browsers reach it, besides its address
    tls_certificate: ConfigPath | None = None
    tls_key: ConfigPath | None = None
    printer: Printer | None = None

    @model_validator(mode="after")
    def _private_or_encrypted(self) -> Self:
        if (self.tls_certificate is None) != (self.tls_key is None):
            raise ValueError("tls_certificate and tls_key go together")
        address = ipaddress.ip_address(self.address)
        if not address.is_loopback and self.tls_key is None:
            raise ValueError("an address that other computers can reach needs tls_certificate and tls_key")
        if address.is_unspecified and not self.names:
            raise ValueError("list under names what browsers will call this machine")
        return self

    @property
    def scheme(self) -> str:
        return "https" if self.tls_key else "http"
