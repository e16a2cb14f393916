"""Adds faces to a pack without the pictures that it was taught from.

Its network, templates and limits stay as they are. An added face is named by its template alone.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from counterd.arrays import Array
from counterd.errors import InputError
from counterd.imaging.channels import titles_of
from counterd.verdict.infrared import KIND_OF, KINDS
from counterd.verdict.judge import Judge, open_case
from counterd.verdict.labels import Label
from counterd.verdict.manifest import Added, Manifest, Side
from counterd.verdict.pack import Pack, pack_up
from counterd_models.examples import Example, grouped
from counterd_models.feature_training import learn_features, thickest_paper
from counterd_models.fine_print_training import learn_fine_print
from counterd_models.fitting import Progress
from counterd_models.infrared_training import learn_infrared, new_paper_tone
from counterd_models.print_templates import as_seen, describe, mean_templates, mean_tones, wandering_columns
from counterd_models.study import MOST_DESIGNS, Study, study
from counterd_models.teach import Lesson, Taught, untrained_faces


def already_taught(base: Manifest, label: Label) -> bool:
    return any(base.designs[look.design].key == label.design and look.face == label.face for look in base.looks)


def extend(base: Pack, labels: Sequence[Label], lesson: Lesson, progress: Progress) -> Taught:
    old = base.manifest
    found = study(labels, lesson.sizes_mm, progress, old.designs)
    _require_a_fit(base, found)
    looks = [look for look in found.looks if look.side not in old.looks]
    faces = {side: alike for side, alike in grouped(found.genuine, found.side_of).items() if side not in old.looks}
    templates, sides = mean_templates(looks)
    arrays = {"templates": templates} | ({"tones": mean_tones(looks)} if old.alterations else {})
    named = old.named_designs
    changes: dict[str, object] = {
        "name": lesson.name,
        "designs": found.designs,
        "looks": old.looks + sides,
        "added": Added(designs=len(found.designs) - named, looks=old.added.looks + len(sides)),
        "wandering": (old.wandering or [[]] * len(old.looks)) + wandering_columns(templates),
        "provenance": old.provenance.model_copy(update={"pictures": old.provenance.pictures + len(labels)}),
    }
    changes |= _sensor_checks(old, faces, arrays)
    if old.fine_print:
        own = learn_fine_print(looks, arrays, progress)
        numbers = (
            [None if n is None else n + old.fine_print.count for n in own.references] if own else [None] * len(sides)
        )
        changes["fine_print"] = old.fine_print.model_copy(update={"references": old.fine_print.references + numbers})
    joined = base.arrays | {
        name: np.concatenate([base.arrays[name], arrays[name]]) for name in arrays if name in base.arrays
    }
    manifest = old.model_copy(update=changes)
    return Taught(pack_up(manifest, base.graphs, joined), found.wrong_labels, untrained_faces(manifest), {})


def _require_a_fit(base: Pack, found: Study) -> None:
    old, first = base.manifest, found.genuine[0]
    if len(found.designs) > MOST_DESIGNS:
        raise InputError(f"a pack holds at most {MOST_DESIGNS} designs, and this one would have {len(found.designs)}")
    plane = as_seen(first, first.picture)["vis"]
    if not np.allclose(describe(found.descriptor, [plane])[0], base.network.read(plane[None]).cells, atol=1e-2):
        raise InputError(f"the pack {old.name} describes print in another way than this counterd; teach it anew")
    if old.infrared or old.features:
        if lacking := [name for name in old.taught_channels if name not in found.channels]:
            raise InputError(f"the pack {old.name} checks {titles_of(lacking)}, so it needs captures from its machine")
        sensors = {x.origin.sensor for x in found.genuine if x.channels} - {None}
        if old.provenance.sensor and (others := [sensor for sensor in sensors if not old.provenance.knows(sensor)]):
            raise InputError(f"the captures are from {others[0]!r}, and the pack knows only {old.provenance.sensor!r}")
    judge = Judge(base)
    for name, alike in grouped(found.genuine, lambda example: example.label.side_name).items():
        taken_for = Counter(money for x in alike if (money := _counted_as(judge, x)) not in (None, x.label.money))
        if taken_for:
            money, count = taken_for.most_common(1)[0]
            finding = f"the pack {old.name} already counts {count} of the {len(alike)} notes labelled {name} as {money}"
            raise InputError(f"{finding}. Check their label; if it is right, teach a new pack from both designs")


def _counted_as(judge: Judge, example: Example) -> str | None:
    verdict = judge.decide(open_case(as_seen(example, example.picture), trusted=False), trusted=False)
    return verdict.design.money if verdict.design else None


def _sensor_checks(old: Manifest, faces: dict[Side, list[Example]], arrays: dict[str, Array]) -> dict[str, object]:
    """A pack has one limit for all its faces, so the new faces' spreads carry their own."""
    changes: dict[str, object] = {}
    if old.infrared:
        captures = {side: [x for x in alike if x.scans] for side, alike in faces.items()}
        learnt = learn_infrared(captures)
        learnt.statistics[:, 1] *= np.array([learnt.limits[kind] / old.infrared.limits[kind] for kind in KINDS])[
            KIND_OF
        ]
        arrays["reference_planes"], arrays["reference_statistics"] = learnt.planes, learnt.statistics
        tones = [
            new_paper_tone(mean, [x.scans[0] for x in alike])
            for mean, alike in zip(learnt.planes, captures.values(), strict=True)
        ]
        new_paper = old.infrared.new_paper + tones if old.infrared.new_paper else []
        changes["infrared"] = old.infrared.model_copy(
            update={"sides": [*old.infrared.sides, *faces], "new_paper": new_paper}
        )
    if old.features:
        features = learn_features(faces, arrays)
        for name, feature in old.features.items():
            arrays[f"{name}_statistics"][:, 1] *= features[name].limit / feature.limit
        changes["features"] = {
            name: x.model_copy(update={"sides": [*x.sides, *faces]}) for name, x in old.features.items()
        }
    if old.paper_thickness:
        changes["paper_thickness"] = max(old.paper_thickness, thickest_paper(faces) or 0)
    return changes
