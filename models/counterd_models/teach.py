"""From labelled notes to a pack."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from counterd.arrays import Array
from counterd.errors import InputError
from counterd.imaging.channels import PAPER_LIGHTS
from counterd.verdict.alterations import Comparer
from counterd.verdict.features import typical_level
from counterd.verdict.labels import Label
from counterd.verdict.manifest import FACES, Infrared, Manifest, Provenance, Side
from counterd.verdict.network import Network
from counterd.verdict.pack import pack_up
from counterd_models import comparer
from counterd_models.examples import Example, grouped
from counterd_models.export import export
from counterd_models.feature_training import learn_features, thickest_paper
from counterd_models.fine_print_training import learn_fine_print
from counterd_models.fitting import Checkpoint, Progress
from counterd_models.infrared_training import learn_infrared, new_paper_tone
from counterd_models.joint import JointNetwork
from counterd_models.joint_training import train_joint
from counterd_models.paper_recipe import train_by_paper
from counterd_models.print_limits import set_limits
from counterd_models.print_templates import mean_templates, mean_tones, wandering_columns
from counterd_models.study import Sizes, study


@dataclass(frozen=True)
class Lesson:
    name: str
    steps: int
    checkpoint: Path | None = None
    sizes_mm: Sizes = field(default_factory=dict)  # where captures do not give them
    note: str = ""
    paper_recipe: bool = False
    fine_print: bool = True  # where the pictures are sharp enough


@dataclass(frozen=True)
class Taught:
    content: bytes
    wrong_labels: dict[Label, str]  # left out of the pack
    untrained: list[str]
    trials: dict[str, list[int]]


def teach(labels: Sequence[Label], lesson: Lesson, progress: Progress) -> Taught:
    found = study(labels, lesson.sizes_mm, progress)
    examples, genuine, looks, side_of = found.examples, found.genuine, found.looks, found.side_of
    provenance, has_infrared = _provenance(examples, lesson), any(example.scans for example in examples)
    forged = [example for example in examples if example.label.counterfeit and example.scans]
    counterfeits = Counter(side_of(example).design for example in forged)
    designs = [design.model_copy(update={"counterfeits": counterfeits[n]}) for n, design in enumerate(found.designs)]

    torch.manual_seed(0)
    model = JointNetwork(3 if has_infrared else 1, len(designs), found.descriptor)
    checkpoint = Checkpoint(lesson.checkpoint, _fingerprint(genuine + forged, lesson)) if lesson.checkpoint else None
    train = train_by_paper if lesson.paper_recipe else train_joint
    train(model, genuine + forged, side_of, lesson.steps, progress, checkpoint)
    onnx, arrays = export(model)
    arrays["templates"], sides = mean_templates(looks)
    arrays["tones"], graphs = mean_tones(looks), {"network": onnx, "comparer": comparer.SHIPPED.read_bytes()}
    reader = Comparer(graphs["comparer"])
    limits, alterations, trials = set_limits(looks, designs, side_of, found.descriptor, reader, progress)
    manifest = Manifest(
        name=lesson.name,
        designs=designs,
        looks=sides,
        wandering=wandering_columns(arrays["templates"]),
        print_limits=limits,
        alterations=alterations,
        fine_print=learn_fine_print(looks, arrays, progress) if lesson.fine_print else None,
        taught_channels=found.channels,
        infrared=None,
        features=learn_features(grouped(genuine, side_of), arrays),
        paper_thickness=thickest_paper(grouped(genuine, side_of)),
        provenance=provenance,
    )
    if has_infrared:
        captures_of = grouped([example for example in genuine if example.scans], side_of)
        manifest = _with_infrared(manifest, captures_of, onnx, arrays)
    return Taught(pack_up(manifest, graphs, arrays), found.wrong_labels, untrained_faces(manifest), trials)


def untrained_faces(manifest: Manifest) -> list[str]:
    return [
        f"{design.name} {face}"
        for number, design in enumerate(manifest.designs)
        for face in FACES
        if Side(design=number, face=face) not in manifest.looks
    ]


def _provenance(examples: Sequence[Example], lesson: Lesson) -> Provenance:
    origins = {example.origin for example in examples if example.channels} or {example.origin for example in examples}
    sensors, resolutions = {origin.sensor for origin in origins}, {origin.dpi for origin in origins}
    if len(sensors - {None}) > 1:
        names = ", ".join(sorted(filter(None, sensors)))
        raise InputError(f"the captures come from different sensors ({names}); teach one pack for each")
    return Provenance(
        sensor=sensors.pop() if len(sensors) == 1 else None,
        dpi=resolutions.pop() if len(resolutions) == 1 else None,
        simulated=any(origin.simulated for origin in origins),
        pictures=len({example.label.path for example in examples}),
        note=lesson.note,
    )


def _with_infrared(
    manifest: Manifest, captures_of: dict[Side, list[Example]], onnx: bytes, arrays: dict[str, Array]
) -> Manifest:
    learnt = learn_infrared(captures_of)
    arrays["reference_planes"], arrays["reference_statistics"] = learnt.planes, learnt.statistics
    captures = [example for alike in captures_of.values() for example in alike]
    infrared = Infrared(
        sides=list(captures_of),
        limits=learnt.limits,
        paper_transmission=min(
            float(np.median([typical_level(x.scans[0][PAPER_LIGHTS.index("irt")]) for x in captures])) / 255, 0.95
        ),
        counterfeit_above=1,
        new_paper=[
            new_paper_tone(mean, [x.scans[0] for x in alike])
            for mean, alike in zip(learnt.planes, captures_of.values(), strict=True)
        ],
    )
    manifest = manifest.model_copy(update={"infrared": infrared})
    if any(design.counterfeits for design in manifest.designs):
        network = Network(onnx, manifest)
        highest = max(network.read(scan).counterfeit_probability for example in captures for scan in example.scans)
        # The network has seen these notes, so its say starts well above the worst of them.
        infrared = infrared.model_copy(update={"counterfeit_above": max(0.9, (1 + highest) / 2)})
    return manifest.model_copy(update={"infrared": infrared})


def _fingerprint(examples: Sequence[Example], lesson: Lesson) -> str:
    digest = hashlib.sha256(f"{lesson.steps} {lesson.paper_recipe}".encode())
    for example in examples:
        digest.update(f"{example.label.side_name} {example.label.counterfeit}".encode())
        digest.update(example.scans[0].tobytes() if example.scans else example.source.tobytes())
    return digest.hexdigest()
