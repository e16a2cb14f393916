"""Whether a sensor may be trusted with a pack."""

from counterd.imaging.channels import titles_of, visible_name
from counterd.imaging.geometry import LeadingEdge
from counterd.imaging.lines import StreamInfo
from counterd.verdict.feed_faults import ANY_NOTE_MM
from counterd.verdict.fine_print import LEAST_DPI
from counterd.verdict.manifest import Manifest
from counterd.verdict.pack_set import PackSet

OPT_OUT = "To count without authenticating, set authenticate: false"
SWITCHED_OFF = "the configuration says authenticate: false. Take that line out, and start counterd again"
SPARE_WIDTH_MM = 4


def pack_shortcoming(manifest: Manifest) -> str | None:
    """Why this pack can authenticate on no sensor."""
    if manifest.infrared is None:
        return f"the pack {manifest.name} was taught without infrared, so it cannot authenticate"
    if manifest.provenance.sensor is None:
        return f"the pack {manifest.name} was taught from captures that name no sensor"
    return None


def pack_objection(manifest: Manifest) -> str | None:
    shortcoming = pack_shortcoming(manifest)
    return shortcoming and f"{shortcoming}. {OPT_OUT}"


def knows_sensor(manifest: Manifest, stream: StreamInfo) -> bool:
    """Whether what the pack has learnt beyond the print holds on this sensor."""
    return manifest.provenance.knows(stream.sensor) and manifest.provenance.simulated == stream.simulated


def trusts_files(manifest: Manifest, stream: StreamInfo) -> bool:
    """Captures and packs that do not say where they are from are taken to go together."""
    return stream.sensor is None or manifest.provenance.sensor is None or knows_sensor(manifest, stream)


def sensor_objection(manifest: Manifest, stream: StreamInfo) -> str | None:
    """Why this pack cannot authenticate on this sensor."""
    if objection := pack_objection(manifest):
        return objection
    if not knows_sensor(manifest, stream):
        taught, seen = (
            f"{'simulated ' if x.simulated else ''}sensor {x.sensor!r}" for x in (manifest.provenance, stream)
        )
        ways_out = f"For a later revision of that sensor, see counterd accept --help. {OPT_OUT}"
        return f"the pack {manifest.name} was taught on the {taught}, and this is the {seen}. {ways_out}"
    if lacking := [name for name in manifest.taught_channels if name not in stream.names]:
        return f"the sensor has no {titles_of(lacking)}, which the pack {manifest.name} was taught. {OPT_OUT}"
    if manifest.fine_print and stream.dpi < LEAST_DPI:
        return f"the sensor has {stream.dpi} dpi, and the fine print in {manifest.name} needs {LEAST_DPI}. {OPT_OUT}"
    return None


def blindness(stream: StreamInfo) -> str | None:
    if visible_name(stream.names):
        return None
    return "the sensor has no vis or green channel on the upper face, in which notes are found and recognised"


def stream_objection(stream: StreamInfo, packs: PackSet, *, simulated: bool, authenticate: bool) -> str | None:
    """Why a machine with these two settings cannot count on this sensor."""
    if stream.simulated != simulated:
        return f"the sensor is {'' if stream.simulated else 'not '}simulated, unlike the configuration"
    if authenticate and not stream.to_scale:
        return f"the sensor says that it is not to scale, and no note is genuine without its size. {OPT_OUT}"
    return packs.objection(lambda manifest: sensor_objection(manifest, stream)) if authenticate else None


def width_objection(stream: StreamInfo, packs: PackSet, leading_edge: LeadingEdge) -> str | None:
    """Why some of these packs' notes would run off the sensor's ends."""
    side, width_mm = 0 if leading_edge == "long" else 1, stream.banks[stream.main].width_mm
    sizes = [design.size_mm for pack in packs.members for design in pack.manifest.designs if design.size_mm]
    needed_mm = max(size[side] for size in [*sizes, ANY_NOTE_MM[0]]) + SPARE_WIDTH_MM
    if not stream.to_scale or width_mm >= needed_mm:
        return None
    finding = f"the sensor is {width_mm:.0f} mm wide, and notes fed {leading_edge} edge first need {needed_mm:.0f} mm"
    if leading_edge == "long":
        return f"{finding}. If they go short edge first, set transport.leading_edge: short"
    return finding


def serials_objection(manifest: Manifest) -> str | None:
    if manifest.serials:
        return None
    return f"the pack {manifest.name} does not say where its serial numbers are; see counterd teach --help"
