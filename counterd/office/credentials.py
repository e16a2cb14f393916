"""How a machine and its office know each other: the office by its certificate, and the machine by a secret."""

import secrets
import ssl
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pydantic import BaseModel, Field, HttpUrl, ValidationError, field_validator

from counterd.errors import InputError, first_problem
from counterd.files import write_whole
from counterd.reading import read_bounded

IDENTITY_FILE = "office.pem"  # the key and its certificate
# A machine's clock may be far out, and the office should then say so rather than be cut off from it.
VALID = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)


class Credential(BaseModel):
    """The file that a machine is given."""

    version: Literal[1] = 1
    machine: str
    url: str = Field(pattern=r"^https://([A-Za-z0-9_.-]+|\[[0-9A-Fa-f:]+\])(:[0-9]{1,5})?/?$")
    secret: str = Field(default_factory=lambda: secrets.token_urlsafe(32), pattern=r"^[A-Za-z0-9_-]+$")
    certificate: str

    @field_validator("url")
    @classmethod
    def _can_be_reached(cls, url: str) -> str:
        HttpUrl(url)
        return url

    def tls(self) -> ssl.SSLContext:
        """It trusts this one certificate, so the name by which the office is reached does not matter."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.load_verify_locations(cadata=self.certificate)
        return context


def read_credential(path: Path) -> Credential:
    try:
        credential = Credential.model_validate_json(read_bounded(path, 20_000, "a credential").decode("utf-8-sig"))
        credential.tls()
    except (ValueError, ssl.SSLError) as error:
        cause = first_problem(error) if isinstance(error, ValidationError) else "it is damaged"
        raise InputError(f"{path}: not a credential as counterd office enrol writes it ({cause})") from None
    return credential


def identity_file(state: Path) -> Path:
    """Made when it is first needed."""
    path = state / IDENTITY_FILE
    if not path.exists():
        state.mkdir(0o750, parents=True, exist_ok=True)
        write_whole(path, _new_identity(), 0o600)
    return path


def certificate_of(state: Path) -> str:
    path = identity_file(state)
    try:
        return x509.load_pem_x509_certificate(path.read_bytes()).public_bytes(serialization.Encoding.PEM).decode()
    except ValueError:
        raise InputError(f"{path}: the office's certificate is damaged; put back a copy of this file") from None


def _new_identity() -> bytes:
    key, pem = ec.generate_private_key(ec.SECP256R1()), serialization.Encoding.PEM
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "counterd office")])
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *VALID)
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private + builder.sign(key, hashes.SHA256()).public_bytes(pem)
