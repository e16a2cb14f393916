"""What the pages say about a pack that is not loaded."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from counterd.errors import InputError
from counterd.machine.admission import pack_shortcoming
from counterd.verdict.manifest import Manifest
from counterd.verdict.pack_set import load_packs

Json = dict[str, Any]


def about_pack(source: str | Path) -> Json:
    try:
        manifests = _manifests(source)
    except InputError as error:
        return {"problem": str(error)}
    return {
        "shipped": isinstance(source, str),
        "values": list(dict.fromkeys(design.money for manifest in manifests for design in manifest.designs)),
        "authenticates": not any(map(pack_shortcoming, manifests)),
    }


def scores_in(pack: Path) -> Json | None:
    try:
        return _manifests(pack)[0].scores or None
    except InputError:
        return None


def _manifests(source: str | Path) -> list[Manifest]:
    return _read_manifests(source, source.stat().st_mtime_ns if isinstance(source, Path) and source.exists() else 0)


@lru_cache(128)
def _read_manifests(source: str | Path, changed_ns: int) -> list[Manifest]:
    return [pack.manifest for pack in load_packs([source]).members]
