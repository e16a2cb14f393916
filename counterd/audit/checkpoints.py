"""C2SP checkpoints, signed with Ed25519. The origin line carries the public key, so a checkpoint needs nothing else."""

import re
from base64 import b64decode, b64encode
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from counterd.audit.merkle import Tree
from counterd.errors import InputError
from counterd.files import write_whole

KEY_FILE = "audit.key"
MACHINE_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}"
_NOTE = re.compile(
    rf"(?P<body>(?P<origin>counterd/{MACHINE_PATTERN}/[a-z]+/(?P<key>[0-9a-f]{{64}}))\n"
    r"(?P<size>0|[1-9][0-9]{0,17})\n(?P<root>[A-Za-z0-9+/]{43}=)\n)\n— (?P=origin) (?P<signature>[A-Za-z0-9+/]{91}=)\n"
)


@dataclass(frozen=True)
class Checkpoint:
    origin: str
    size: int
    root: bytes


def origin_of(machine: str, source: str, public_key: str) -> str:
    return f"counterd/{machine}/{source}/{public_key}"


def public_hex(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()


def _key_id(origin: str) -> bytes:
    return sha256(origin.encode() + b"\n\1" + bytes.fromhex(origin[-64:])).digest()[:4]


def sign(origin: str, tree: Tree, key: Ed25519PrivateKey) -> str:
    body = f"{origin}\n{tree.size}\n{b64encode(tree.root()).decode()}\n"
    return f"{body}\n— {origin} {b64encode(_key_id(origin) + key.sign(body.encode())).decode()}\n"


def open_checkpoint(note: str) -> Checkpoint:
    """Raises ValueError unless the key in its origin signed it."""
    parts = _NOTE.fullmatch(note) if isinstance(note, str) else None
    if parts is None:
        raise ValueError("it is not a checkpoint")
    signature = b64decode(parts["signature"])
    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(parts["key"])).verify(signature[4:], parts["body"].encode())
        if signature[:4] != _key_id(parts["origin"]):
            raise InvalidSignature
    except InvalidSignature:
        raise ValueError("its signature is wrong") from None
    return Checkpoint(parts["origin"], int(parts["size"]), b64decode(parts["root"]))


def read_checkpoint(path: Path) -> Checkpoint:
    """As an auditor keeps it, perhaps after a trip through mail or an editor."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = [line.strip() for line in file.read(10_000).splitlines() if line.strip()]
    try:
        return open_checkpoint("\n".join([*lines[:3], "", *lines[3:], ""]))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def load_key(state: Path, *, create: bool) -> Ed25519PrivateKey:
    path = state / KEY_FILE
    if create and not path.exists():
        encoding = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        write_whole(path, Ed25519PrivateKey.generate().private_bytes(*encoding), 0o600)
    if not path.exists():
        raise InputError(f"{path}: the log's signing key is missing; a copy without it can be read, but not added to")
    if path.stat().st_mode & 0o077:
        raise InputError(f"{path}: others can read the signing key; run chmod 600 on it")
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise InputError(f"{path}: not an Ed25519 key")
    return key
