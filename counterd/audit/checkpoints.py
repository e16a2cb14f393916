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
MOST_SIGNATURES = 16
MOST_BYTES = 200_000  # a witness's post-quantum signature takes several thousand
_NOTE = re.compile(
    rf"(?P<body>(?P<origin>counterd/{MACHINE_PATTERN}/[a-z]+/(?P<key>[0-9a-f]{{64}}))\n"
    r"(?P<size>0|[1-9][0-9]{0,17})\n(?P<root>[A-Za-z0-9+/]{43}=)\n)\n(?P<signatures>(— \S+ [A-Za-z0-9+/]+=*\n)+)"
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


def _signed_by(origin: str, signature: bytes, message: str) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(origin[-64:])).verify(signature, message.encode())
    except InvalidSignature:
        return False
    return True


def open_checkpoint(note: str) -> Checkpoint:
    """Raises ValueError unless the key in its origin signed it. Other signatures, such as a witness's, are ignored."""
    parts = _NOTE.fullmatch(note) if isinstance(note, str) else None
    if parts is None:
        raise ValueError("it is not a checkpoint")
    origin, lines = parts["origin"], [line.split() for line in parts["signatures"].splitlines()]
    if len(lines) > MOST_SIGNATURES + 1:
        raise ValueError(f"it has more than {MOST_SIGNATURES} signatures besides the log's own")
    named = [b64decode(signature) for _, name, signature in lines if name == origin]
    own = [signature[4:] for signature in named if signature[:4] == _key_id(origin)]
    if not own or not all(_signed_by(origin, signature, parts["body"]) for signature in own):
        raise ValueError("its signature is wrong")
    return Checkpoint(origin, int(parts["size"]), b64decode(parts["root"]))


def _handover(last: Checkpoint, new_key: str) -> str:
    return f"counterd restore\n{last.origin}\n{last.size}\n{b64encode(last.root).decode()}\n{new_key}\n"


def endorse(last: Checkpoint, new_key: str, old_key: Ed25519PrivateKey) -> str:
    """The old key's word that the log goes on from `last` under the new one."""
    return b64encode(old_key.sign(_handover(last, new_key).encode())).decode()


def is_endorsed(last: Checkpoint, new_key: str, endorsement: str) -> bool:
    return _signed_by(last.origin, b64decode(endorsement), _handover(last, new_key))


def read_checkpoint(path: Path) -> Checkpoint:
    """As an auditor keeps it, perhaps after a trip through mail or an editor."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = [line.strip() for line in file.read(MOST_BYTES).splitlines() if line.strip()]
    try:
        return open_checkpoint("\n".join([*lines[:3], "", *lines[3:], ""]))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def save_key(path: Path, key: Ed25519PrivateKey) -> None:
    encoding = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    write_whole(path, key.private_bytes(*encoding), 0o600)


def load_key(path: Path, *, private: bool = True) -> Ed25519PrivateKey:
    if not path.is_file():
        raise InputError(f"{path}: there is no such key file")
    if private and path.stat().st_mode & 0o077:
        raise InputError(f"{path}: others can read the signing key; run chmod 600 on it")
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise InputError(f"{path}: not an Ed25519 key")
    return key
