"""From labelled notes to a pack."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import torch

from counterd.arrays import Array
from counterd.errors import InputError
from counterd.imaging.channels import PAPER_LIGHTS, titles_of
from counterd.verdict.features import typical_level
from counterd.verdict.labels import Label
from counterd.verdict.manifest import FACES, Design, Infrared, Manifest, Provenance, Side
from counterd.verdict.network import Network
from counterd.verdict.pack import pack_up
from counterd_models.descriptor import load_descriptor
from counterd_models.examples import Example, grouped, load_examples
from counterd_models.export import export
from counterd_models.feature_training import FEWEST_A_FACE, learn_features, odd_features, thickest_paper
from counterd_models.fitting import Checkpoint, Progress
from counterd_models.infrared_training import learn_infrared, new_paper_tone, unlike_the_rest
from counterd_models.joint import JointNetwork
from counterd_models.joint_training import train_joint
from counterd_models.label_check import doubt_labels
from counterd_models.paper_recipe import train_by_paper
from counterd_models.print_limits import set_print_limits
from counterd_models.print_templates import LookOfSide, gather_looks, mean_templates, wandering_columns

FEWEST_A_DESIGN = 16  # genuine captures to learn from, once a fifth has been held out
MOST_DESIGNS = 200
CLEAR_BELOW, LEAST_CLEAR_COLUMNS = 40, 6  # of a source picture
DesignKey = tuple[str, Decimal, str]


@dataclass(frozen=True)
class Lesson:
    name: str
    steps: int
    checkpoint: Path | None = None
    sizes_mm: Mapping[DesignKey, tuple[float, float]] = field(default_factory=dict)  # where captures do not give them
    note: str = ""
    paper_recipe: bool = False


@dataclass(frozen=True)
class Taught:
    content: bytes
    model: JointNetwork
    wrong_labels: dict[Label, str]  # left out of the pack
    untrained: list[str]
    trials: dict[str, list[int]]


def teach(labels: Sequence[Label], lesson: Lesson, progress: Progress) -> Taught:
    examples = load_examples(labels, progress)
    provenance = _provenance(examples, lesson)
    channels = _channels(examples)
    has_infrared = any(example.scans for example in examples)
    designs = _designs(examples, lesson)
    numbers = {(design.currency, design.value, design.series): number for number, design in enumerate(designs)}

    def side_of(example: Example) -> Side:
        return Side(design=numbers[example.label.design], face=example.label.face)

    genuine = _enough([x for x in examples if not x.label.counterfeit], designs, has_infrared)
    descriptor = load_descriptor()
    looks = gather_looks(genuine, side_of, descriptor, progress)
    doubts = doubt_labels(looks, designs, side_of, descriptor, progress)
    for captures in grouped([x for x in genuine if x.scans and x not in doubts], side_of).values():
        if len(captures) >= FEWEST_A_FACE:
            doubts |= dict.fromkeys(unlike_the_rest(captures), "differs from the others under infrared; is it forged?")
    for captures in grouped([x for x in genuine if x not in doubts], side_of).values():
        doubts |= {
            x: f"differs from the others in its {name}; is it forged?" for x, name in odd_features(captures).items()
        }
    # The two faces of a capture stand or fall together.
    doubted = {example.label.path for example in doubts}
    genuine = _enough([example for example in genuine if example.label.path not in doubted], designs, has_infrared)
    looks = _keeping(looks, set(genuine))
    forged = [example for example in examples if example.label.counterfeit and example.scans]
    counterfeits = Counter(side_of(example).design for example in forged)
    designs = [design.model_copy(update={"counterfeits": counterfeits[n]}) for n, design in enumerate(designs)]

    torch.manual_seed(0)
    model = JointNetwork(3 if has_infrared else 1, len(designs), descriptor)
    checkpoint = Checkpoint(lesson.checkpoint, _fingerprint(genuine + forged, lesson)) if lesson.checkpoint else None
    train = train_by_paper if lesson.paper_recipe else train_joint
    train(model, genuine + forged, side_of, lesson.steps, progress, checkpoint)
    onnx, arrays = export(model)
    arrays["templates"], sides = mean_templates(looks)
    limits, trials = set_print_limits(looks, designs, side_of, descriptor, progress)
    manifest = Manifest(
        name=lesson.name,
        designs=designs,
        looks=sides,
        wandering=wandering_columns(arrays["templates"]),
        print_limits=limits,
        taught_channels=channels,
        infrared=None,
        features=learn_features(grouped(genuine, side_of), arrays),
        paper_thickness=thickest_paper(grouped(genuine, side_of)),
        provenance=provenance,
    )
    if has_infrared:
        captures_of = grouped([example for example in genuine if example.scans], side_of)
        manifest = _with_infrared(manifest, captures_of, onnx, arrays)
    untrained = [
        f"{design.name} {face}"
        for number, design in enumerate(designs)
        for face in FACES
        if Side(design=number, face=face) not in sides
    ]
    wrong_labels = {example.label: doubt for example, doubt in doubts.items()}
    return Taught(pack_up(manifest, onnx, arrays), model, wrong_labels, untrained, trials)


def _channels(examples: Sequence[Example]) -> list[str]:
    """Those of the captures. Plain pictures add to the print alone."""
    found = {frozenset(example.channels): example for example in examples if example.channels}
    if len(found) > 1:
        one, other = list(found.values())[:2]
        apart = titles_of(sorted(set(one.channels) ^ set(other.channels)))
        raise InputError(
            f"{one.label.path} and {other.label.path} differ in their channels ({apart}); teach one pack for each"
        )
    return list(next(iter(found.values())).channels) if found else ["vis"]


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


def _designs(examples: Sequence[Example], lesson: Lesson) -> list[Design]:
    designs = []
    for key, alike in sorted(grouped(examples, lambda example: example.label.design).items()):
        sizes = [example.size_mm for example in alike if example.size_mm and not example.label.counterfeit]
        size_mm = tuple(np.median(sizes, axis=0).round(1)) if sizes else lesson.sizes_mm.get(key)
        split = [_split_by_window(x.source) for x in alike if x.channels and not x.label.counterfeit]
        windowed = 2 * sum(split) > len(split)
        designs.append(Design(currency=key[0], value=key[1], series=key[2], size_mm=size_mm, split_by_window=windowed))
    if not 0 < len(designs) <= MOST_DESIGNS:
        raise InputError(f"a pack holds from 1 to {MOST_DESIGNS} designs, and these notes have {len(designs)}")
    return designs


def _split_by_window(source: Array) -> bool:
    return int((source[:, 20:-20].max(axis=0) < CLEAR_BELOW).sum()) >= LEAST_CLEAR_COLUMNS


def _enough(genuine: list[Example], designs: Sequence[Design], has_infrared: bool) -> list[Example]:
    """Drops a face that has too few captures to be authenticated, and refuses such a design."""
    if has_infrared:
        faces = Counter(example.label.side_name for example in genuine if example.scans)
        kept = [example for example in genuine if faces[example.label.side_name] >= FEWEST_A_FACE]
    else:
        kept = genuine
    files = {example.label.path: example.label.design for example in genuine if example.scans or not has_infrared}
    counts = Counter(files.values())
    fewest, kind = (FEWEST_A_DESIGN, "captures") if has_infrared else (1, "pictures")
    short = [
        f"{design.name} has {count} genuine {kind} to learn from, and needs at least {fewest}"
        for design in designs
        if (count := counts[design.currency, design.value, design.series]) < fewest
    ]
    if short:
        aside = "Test notes and wrong labels do not count; feed 30 to 60 notes a design." if has_infrared else ""
        raise InputError("\n".join(["too little data:", *short, aside]).strip())
    return kept


def _keeping(looks: Sequence[LookOfSide], kept: set[Example]) -> list[LookOfSide]:
    thinned = [
        replace(
            look,
            members=[example for example in look.members if example in kept],
            described={example: fine for example, fine in look.described.items() if example in kept},
        )
        for look in looks
    ]
    return [look for look in thinned if look.described]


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
