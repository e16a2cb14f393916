"""Several packs loaded at once. Together they are one ZIP file, which the log keeps as any pack."""

import hashlib
import io
import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from counterd.errors import InputError
from counterd.ledger.denomination import Denomination
from counterd.verdict.manifest import Manifest
from counterd.verdict.pack import MAX_BYTES, Pack, read_member, read_pack_file, shipped_names, unpack
from counterd.verdict.serials.layout import Layout

MOST_PACKS = 64
MARK = b"counterd packs 1"  # the ZIP's comment, with the version of this arrangement


@dataclass(frozen=True)
class PackSet:
    members: Sequence[Pack]
    content: bytes

    @classmethod
    def of(cls, *packs: Pack) -> "PackSet":
        members = list({pack.sha256: pack for pack in packs}.values())
        if len(members) > MOST_PACKS or sum(len(pack.content) for pack in members) > MAX_BYTES:
            raise InputError(f"too many packs (the limit is {MOST_PACKS}, and {MAX_BYTES // 10**6} MB together)")
        if len(members) == 1:
            return cls(members, members[0].content)
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            archive.comment = MARK
            for number, pack in enumerate(members, 1):
                archive.writestr(zipfile.ZipInfo(f"{number}.pack"), pack.content)
        return cls(members, content.getvalue())

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @property
    def name(self) -> str:
        return ",".join(pack.manifest.name for pack in self.members)

    @cached_property
    def denominations(self) -> list[Denomination]:
        return list(dict.fromkeys(each for pack in self.members for each in pack.manifest.denominations))

    @property
    def serials(self) -> list[Layout]:
        return [layout for pack in self.members for layout in pack.manifest.serials]

    def objection(self, objection_to: Callable[[Manifest], str | None]) -> str | None:
        """The first to any of them."""
        return next(filter(None, (objection_to(pack.manifest) for pack in self.members)), None)


def split_names(given: Iterable[str], folder: Path = Path()) -> list[str]:
    """USD,EUR is two packs, unless a file has that name."""
    parts = (part for name in given for part in ([name] if (folder / name).is_file() else name.split(",")))
    return [part.strip() for part in parts if part.strip()]


def real_currencies() -> list[str]:
    return [name for name in shipped_names() if not name.startswith("XTS")]


def load_packs(names: Iterable[str | Path]) -> PackSet:
    packs = [pack for name in names for pack in unpack_set(read_pack_file(name), str(name)).members]
    if not packs:
        raise InputError("name at least one pack")
    return PackSet.of(*packs)


def unpack_set(content: bytes, name: str) -> PackSet:
    """Of one pack or several."""
    if not content.endswith(MARK):
        return PackSet.of(unpack(content, name))
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = archive.infolist()
            if not 0 < len(members) <= MOST_PACKS or sum(member.file_size for member in members) > MAX_BYTES:
                raise ValueError("it holds no packs, or too many")
            parts = [read_member(archive, member.filename) for member in members]
    except (zipfile.BadZipFile, ValueError) as error:
        raise InputError(f"{name}: the packs are damaged ({error})") from None
    return PackSet([unpack(part, name) for part in parts], content)
