"""Whether a sensor may be trusted with a pack."""

from counterd.imaging.lines import StreamInfo
from counterd.verdict.manifest import Manifest

OPT_OUT = "To count without authenticating, set authenticate: false"


def pack_objection(manifest: Manifest) -> str | None:
    """Why this pack can authenticate on no sensor."""
    if manifest.infrared is None:
        return f"the pack {manifest.name} knows visible light only, so it cannot authenticate. {OPT_OUT}"
    if manifest.provenance.sensor is None:
        return f"the pack {manifest.name} was taught from captures that name no sensor. {OPT_OUT}"
    return None


def sensor_objection(manifest: Manifest, stream: StreamInfo) -> str | None:
    """Why this pack cannot authenticate on this sensor."""
    own = manifest.provenance
    if objection := pack_objection(manifest):
        return objection
    if stream.channels < 3:
        return f"the sensor has no infrared. {OPT_OUT}"
    if (own.sensor, own.simulated) != (stream.sensor, stream.simulated):
        taught, seen = (f"{'simulated ' if x.simulated else ''}sensor {x.sensor!r}" for x in (own, stream))
        return f"the pack {manifest.name} was taught on the {taught}, and this is the {seen}. {OPT_OUT}"
    return None


def stream_objection(stream: StreamInfo, *, simulated: bool, authenticating_with: Manifest | None) -> str | None:
    """Why a machine with these two settings cannot count on this sensor."""
    if stream.simulated != simulated:
        return f"the sensor is {'' if stream.simulated else 'not '}simulated, unlike the configuration"
    if authenticating_with and not stream.to_scale:
        return f"the sensor says that it is not to scale, and no note is genuine without its size. {OPT_OUT}"
    return sensor_objection(authenticating_with, stream) if authenticating_with else None


def serials_objection(manifest: Manifest) -> str | None:
    if manifest.serials:
        return None
    return f"the pack {manifest.name} does not say where its serial numbers are; see counterd teach --help"
