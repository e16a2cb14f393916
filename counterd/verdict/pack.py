"""A pack is a ZIP file: manifest.json, two ONNX graphs and some .npy arrays. It holds no pickle."""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from counterd.arrays import Array
from counterd.errors import InputError, first_problem
from counterd.imaging.channels import PAPER_LIGHTS, Planes
from counterd.imaging.normalise import HEIGHT, WIDTH
from counterd.reading import read_bounded
from counterd.verdict import fine_print, infrared, network, regions
from counterd.verdict.alterations import Comparer
from counterd.verdict.features import FEATURE_NAMED
from counterd.verdict.manifest import FORMAT_VERSIONS, Manifest, Side
from counterd.verdict.network_shapes import HIDDEN, MAPS_SHAPE, logit_count
from counterd.verdict.tones import TONES_SHAPE

SHIPPED = Path(__file__).parent.parent / "packs"
MAX_BYTES = 200_000_000
MAX_MANIFEST_BYTES = 10_000_000  # parsed JSON takes many times its size


@dataclass(frozen=True)
class Pack:
    manifest: Manifest
    network: network.Network
    comparer: Comparer | None
    arrays: dict[str, Array]
    content: bytes
    sha256: str

    @property
    def graphs(self) -> dict[str, bytes]:
        with zipfile.ZipFile(io.BytesIO(self.content)) as archive:
            names = ("network", "comparer") if self.comparer else ("network",)
            return {name: read_member(archive, f"{name}.onnx") for name in names}

    def mean_view(self, side: Side) -> Planes:
        """The mean genuine face, upright and by kind. A pack taught from plain pictures holds none."""
        view: Planes = {}
        if (infrared := self.manifest.infrared) and side in infrared.sides:
            view.update(zip(PAPER_LIGHTS, self.arrays["reference_planes"][infrared.sides.index(side)], strict=True))
        for name, learnt in self.manifest.features.items():
            if side in learnt.sides:
                planes = self.arrays[f"{name}_planes"][learnt.sides.index(side)].astype(np.uint8)
                view.update(zip(FEATURE_NAMED[name].needs, planes, strict=True))
        return view


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.pack"))


def load_pack(name: str | Path) -> Pack:
    return unpack(read_pack_file(name), str(name))


def read_pack_file(name: str | Path) -> bytes:
    """A shipped name, in any letter case, or a file."""
    shipped = str(name).upper() in shipped_names()
    path = SHIPPED / f"{str(name).upper()}.pack" if shipped else Path(name)
    try:
        if not path.is_file():
            raise InputError(f"{name}: no such pack file, and not a shipped pack ({', '.join(shipped_names())})")
        return read_bounded(path, MAX_BYTES, "a pack")
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None


def unpack(content: bytes, name: str) -> Pack:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_BYTES // 10**6} MB")
            declared = json.loads(read_member(archive, "manifest.json", MAX_MANIFEST_BYTES))
            if declared["version"] not in FORMAT_VERSIONS:
                raise InputError(f"{name}: pack format {declared['version']!r} is not known; upgrade counterd")
            manifest = Manifest.model_validate(declared)
            arrays = {key: _read_array(archive, key, shape) for key, shape in _shapes(manifest).items()}
            model = network.Network(read_member(archive, "network.onnx"), manifest)
            comparer = Comparer(read_member(archive, "comparer.onnx")) if manifest.alterations else None
    except ValidationError as error:
        raise InputError(f"{name}: the pack is damaged (manifest: {first_problem(error)})") from None
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, EOFError, RuntimeError, OSError) as error:
        raise InputError(f"{name}: the pack is damaged, or is not a pack ({error})") from None
    return Pack(manifest, model, comparer, arrays, content, hashlib.sha256(content).hexdigest())


def pack_up(manifest: Manifest, graphs: dict[str, bytes], arrays: dict[str, Array]) -> bytes:
    """The same parts give the same bytes, and so the same hash."""
    members = {"manifest.json": manifest.model_dump_json(indent=1).encode()}
    members |= {f"{name}.onnx": graph for name, graph in graphs.items()}
    for key, array in arrays.items():
        np.save(stored := io.BytesIO(), array, allow_pickle=False)
        members[f"{key}.npy"] = stored.getvalue()
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for member, data in members.items():
            archive.writestr(zipfile.ZipInfo(member), data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def amended(pack: Pack, **changes: object) -> bytes:
    """With other values in its manifest."""
    return pack_up(pack.manifest.model_copy(update=changes), pack.graphs, pack.arrays)


def _shapes(manifest: Manifest) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {
        "templates": (len(manifest.looks), 2, *regions.TEMPLATE_SHAPE),
        "hidden_weight": (HIDDEN, int(np.prod(MAPS_SHAPE))),
        "head_weight": (logit_count(manifest.named_designs), HIDDEN),
    }
    if manifest.alterations:
        shapes["tones"] = (len(manifest.looks), *TONES_SHAPE)
    if manifest.fine_print:
        faces, tiles, side = manifest.fine_print.count, fine_print.TILES, fine_print.TILE
        shapes["fine_layouts"], shapes["fine_places"] = (faces, *fine_print.LAYOUT_SHAPE), (faces, tiles, 3, 2)
        shapes["fine_tiles"], shapes["fine_usual"] = (faces, tiles, side, side), (faces, tiles)
    if manifest.infrared:
        if set(manifest.infrared.limits) != set(infrared.KINDS):
            raise ValueError("the infrared limits are incomplete")
        sides = len(manifest.infrared.sides)
        shapes["reference_planes"] = (sides, *infrared.PLANES_SHAPE)
        shapes["reference_statistics"] = (sides, 2, infrared.STATISTICS)
    for name, learnt in manifest.features.items():
        if name not in FEATURE_NAMED:
            raise ValueError(f"it has a feature {name!r}, which is not known")
        shapes[f"{name}_planes"] = (len(learnt.sides), len(FEATURE_NAMED[name].needs), HEIGHT, WIDTH)
        shapes[f"{name}_statistics"] = (len(learnt.sides), 2, len(FEATURE_NAMED[name].layout))
    return shapes


def read_member(archive: zipfile.ZipFile, name: str, most_bytes: int = MAX_BYTES) -> bytes:
    """No more is unpacked than the member declares, so one that understates its size fails its checksum."""
    member = archive.getinfo(name)
    if member.file_size > most_bytes:
        raise ValueError(f"{name} unpacks to more than {most_bytes // 10**6} MB")
    # zipfile unpacks the other methods without a bound.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is compressed by another method than deflate")
    with archive.open(member) as file:
        return file.read(member.file_size)


def _read_array(archive: zipfile.ZipFile, key: str, shape: tuple[int, ...]) -> Array:
    stored = io.BytesIO(read_member(archive, f"{key}.npy"))
    # The header is checked first, or it could ask for any amount of memory.
    np.lib.format.read_magic(stored)
    found, _, dtype = np.lib.format.read_array_header_1_0(stored)
    if found != shape or dtype.kind not in "iuf":
        raise ValueError(f"{key} does not fit the manifest")
    stored.seek(0)
    array = np.load(stored, allow_pickle=False)
    if not np.isfinite(array).all():
        raise ValueError(f"{key} holds numbers that are not finite")
    return array
