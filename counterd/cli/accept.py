from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from counterd.cli import options
from counterd.cli.evaluate import print_scorecard, score
from counterd.cli.output import progress_bars, say
from counterd.errors import InputError
from counterd.files import check_writable, write_whole
from counterd.imaging.channels import titles_of
from counterd.imaging.note_files import read_note
from counterd.verdict.labels import Label, read_labels
from counterd.verdict.manifest import Manifest
from counterd.verdict.pack import amended, load_pack, unpack

FEWEST_A_DESIGN = 6
LEAST_GENUINE = 0.95


def accept(
    folder: Annotated[Path, Argument(help="Labelled captures from the new sensor.", metavar="DIR")],
    pack: options.Pack,
    output: Annotated[Path, Option("-o", "--output", help="The pack to write.", metavar="PACK")],
) -> None:
    """Let a pack authenticate on a later model of its sensor.

    Capture at least 6 good notes of every design on the new sensor, and any counterfeits that you have. The new pack is
    written only if 95% of the good ones are found genuine, and no note is counted wrongly.
    """
    check_writable(output)
    old, labels = load_pack(pack), read_labels(folder)
    provenance, sensor = old.manifest.provenance, _their_sensor(labels, old.manifest)
    _require_every_design(labels, old.manifest)
    known = sorted({*provenance.accepted_sensors, sensor} - {provenance.sensor})
    content = amended(old, provenance=provenance.model_copy(update={"accepted_sensors": known}))
    with progress_bars() as progress:
        card, errors = score(unpack(content, pack), labels, progress)
    print_scorecard(card, f"{len(labels)} notes from {sensor}")
    good = sum(not label.counterfeit and label.money in card.values for label in labels)
    if errors or card.mistakes or card.genuine < LEAST_GENUINE * good:
        say(f"Not accepted: {card.genuine} of {good} good notes were genuine. Teach a pack on this sensor.", "red")
        raise Exit(1)
    write_whole(output, content)
    say(f"Wrote {output}, which also authenticates on {sensor}.", "bold")


def _their_sensor(labels: list[Label], manifest: Manifest) -> str:
    if manifest.infrared is None or manifest.provenance.sensor is None:
        raise InputError(f"the pack {manifest.name} authenticates on no sensor")
    sensors = set()
    for label in labels:
        note = read_note(label.path)
        if note.origin.sensor is None or note.origin.simulated != manifest.provenance.simulated:
            raise InputError(f"{label.path}: not a capture that names a sensor like the pack's own")
        if lacking := [name for name in manifest.taught_channels if name not in note.planes]:
            raise InputError(f"{label.path}: it lacks {titles_of(lacking)}, which the pack was taught")
        sensors.add(note.origin.sensor)
    if len(sensors) > 1:
        raise InputError(f"the captures come from different sensors ({', '.join(sorted(sensors))}); try one at a time")
    return sensors.pop()


def _require_every_design(labels: list[Label], manifest: Manifest) -> None:
    counts = Counter(label.design for label in labels if not label.counterfeit)
    if short := [x.name for x in manifest.designs if counts[x.currency, x.value, x.series] < FEWEST_A_DESIGN]:
        raise InputError(f"too little data: capture at least {FEWEST_A_DESIGN} good notes of {', '.join(short)}")
