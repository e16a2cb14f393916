"""Reads labelled notes, sorts them into designs and looks, and sets aside those whose labels look wrong."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from counterd.arrays import Array
from counterd.errors import InputError
from counterd.imaging.channels import titles_of
from counterd.verdict.labels import Label
from counterd.verdict.manifest import Design, DesignKey, Side
from counterd_models.descriptor import Descriptor, load_descriptor
from counterd_models.examples import Example, grouped, load_examples
from counterd_models.feature_training import FEWEST_A_FACE, odd_features
from counterd_models.fitting import Progress
from counterd_models.infrared_training import unlike_the_rest
from counterd_models.label_check import doubt_labels
from counterd_models.print_templates import LookOfSide, gather_looks
from counterd_models.trials import SideOf

FEWEST_A_DESIGN = 16  # genuine captures to learn from, once a fifth has been held out
MOST_DESIGNS = 200
CLEAR_BELOW, LEAST_CLEAR_COLUMNS = 40, 6  # of a source picture
Sizes = Mapping[DesignKey, tuple[float, float]]


@dataclass(frozen=True)
class Study:
    examples: list[Example]
    genuine: list[Example]  # without those whose labels look wrong
    wrong_labels: dict[Label, str]
    designs: list[Design]
    looks: list[LookOfSide]
    side_of: SideOf
    channels: list[str]
    descriptor: Descriptor


def study(labels: Sequence[Label], sizes_mm: Sizes, progress: Progress, known: Sequence[Design] = ()) -> Study:
    """`sizes_mm` are for designs whose pictures have no scale. The `known` designs keep their numbers."""
    examples = load_examples(labels, progress)
    channels = _channels(examples)
    has_infrared = any(example.scans for example in examples)
    shown = _designs(examples, sizes_mm)
    designs = [*known, *(design for design in shown if design.key not in {each.key for each in known})]
    numbers = {design.key: number for number, design in enumerate(designs)}

    def side_of(example: Example) -> Side:
        return Side(design=numbers[example.label.design], face=example.label.face)

    genuine = _enough([x for x in examples if not x.label.counterfeit], shown, has_infrared)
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
    genuine = _enough([example for example in genuine if example.label.path not in doubted], shown, has_infrared)
    looks = _keeping(looks, set(genuine))
    wrong_labels = {example.label: doubt for example, doubt in doubts.items()}
    return Study(examples, genuine, wrong_labels, designs, looks, side_of, channels, descriptor)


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


def _designs(examples: Sequence[Example], sizes_mm: Sizes) -> list[Design]:
    designs = []
    for key, alike in sorted(grouped(examples, lambda example: example.label.design).items()):
        sizes = [example.size_mm for example in alike if example.size_mm and not example.label.counterfeit]
        size_mm = tuple(np.median(sizes, axis=0).round(1)) if sizes else sizes_mm.get(key)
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
        if (count := counts[design.key]) < fewest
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
