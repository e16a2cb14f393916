from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from counterd.cli import options
from counterd.cli.evaluate import print_scorecard, score
from counterd.cli.output import err, json_line, printable, progress_bars, say
from counterd.errors import InputError
from counterd.files import check_writable, write_whole
from counterd.verdict.labels import Label, read_labels
from counterd.verdict.manifest import FACES
from counterd.verdict.pack import Pack, amended, load_pack, unpack
from counterd.verdict.serials.layout import Layout, read_layouts

if TYPE_CHECKING:
    from counterd_models.teach import Lesson

STEPS = 400
NEEDED_FOR_FINE_PRINT = "That needs sharp pictures of three or more notes, at about 200 dpi."


def require_training_extra() -> None:
    if not (find_spec("torch") and find_spec("onnx")):
        raise InputError("this needs PyTorch: install counterd with its train extra (pip install '.[train]')")


def teach(
    folder: Annotated[Path, Argument(help="A training folder.", metavar="DIR")],
    output: Annotated[Path, Option("-o", "--output", help="The pack to write.", metavar="PACK")],
    currency: Annotated[str | None, Option(help="Teach only this currency.", metavar="CODE")] = None,
    steps: Annotated[int, Option(min=10, max=1_000_000, help="Training steps.", metavar="N")] = STEPS,
    paper_recipe: Annotated[bool, Option("--paper-recipe", help="Train as the paper did; far slower.")] = False,
    serials: Annotated[Path | None, Option(help="Where serial numbers lie, and their format.", metavar="FILE")] = None,
    only_serials: Annotated[bool, Option("--only-serials", help="Change just those in the existing PACK.")] = False,
    extend: Annotated[
        str | None, Option(help="Add the notes to a copy of this pack, which may be a shipped one.", metavar="PACK")
    ] = None,
    dpi: options.Dpi = None,
    json: options.Json = False,
) -> None:
    """Make a pack from labelled notes. If interrupted, the same command resumes.

    Without --serials, it finds the serials that labels.csv gives in a column `serial`; a few notes a design will do.
    """
    check_writable(output)
    if extend and (only_serials or paper_recipe):
        raise InputError("--extend trains no network, and goes with neither --only-serials nor --paper-recipe")
    labels, base = read_labels(folder, dpi), load_pack(extend) if extend else None
    known = sorted({label.currency for label in labels})
    if currency and currency.upper() not in known:
        raise InputError(f"{folder}: it has no {currency} notes, only {', '.join(known)}")
    currencies = [currency.upper()] if currency else known
    layouts = read_layouts(serials) if serials else _learnt_layouts([x for x in labels if x.currency in currencies])
    if only_serials:
        _change_serials(output, layouts)
        return
    require_training_extra()
    from counterd_models.teach import Lesson

    if base:
        labels, layouts = _new_to(base, labels, currencies), [*base.manifest.serials, *layouts]
    lesson = Lesson(output.stem[:100], steps, output.with_name(f"{output.name}.resume"), paper_recipe=paper_recipe)
    if not teach_and_score(labels, currencies, lesson, output, layouts, base, json=json):
        raise Exit(1)


def _new_to(base: Pack, labels: Sequence[Label], currencies: Sequence[str]) -> list[Label]:
    """Without the faces that the pack has, or its other currencies, which would be scored as foreign."""
    from counterd_models.extending import already_taught

    own = {design.currency for design in base.manifest.designs}
    wanted = [label for label in labels if label.currency in currencies or label.currency not in own]
    known = dict.fromkeys(label.side_name for label in wanted if already_taught(base.manifest, label))
    new = [label for label in wanted if label.side_name not in known]
    finding = f"the pack {base.manifest.name} already has {', '.join(known)}; give a new issue a series of its own"
    if not any(label.currency in currencies for label in new):
        raise InputError(f"nothing to add: {finding}")
    if known:
        err.print(printable(f"Left out: {finding}."))
    return new


def _learnt_layouts(labels: Sequence[Label]) -> list[Layout]:
    from counterd_models.serials.locating import learn_layouts

    typed = [label for label in labels if label.serial and label.split != "test"]
    with err.status("Finding the serial numbers"):
        layouts, missed = learn_layouts(typed) if typed else ([], [])
    if missed:
        err.print(
            f"The serials in labels.csv were not found on: {printable(', '.join(missed))}. Use --serials for those."
        )
    return layouts


def layouts_of(pack: Pack, layouts: Sequence[Layout]) -> list[Layout]:
    return [
        x for x in layouts if any(x.covers(each.currency, each.value, each.series) for each in pack.manifest.designs)
    ]


def _change_serials(output: Path, layouts: Sequence[Layout]) -> None:
    pack = load_pack(output.absolute())
    if not (own := layouts_of(pack, layouts)):
        raise InputError(f"{output}: none of its designs has a serial in --serials or labels.csv")
    write_whole(output, amended(pack, serials=own))
    err.print(printable(f"Wrote {output}. {_serials_known(load_pack(output.absolute()))}"))


def _serials_known(pack: Pack) -> str:
    manifest = pack.manifest
    known = [design for design in manifest.designs if any(manifest.layout_of(design, face) for face in FACES)]
    return f"It reads the serials of {len(known)} of {len(manifest.designs)} designs."


def _fine_print_known(pack: Pack) -> str:
    manifest, learnt = pack.manifest, pack.manifest.fine_print
    if learnt is None:
        return f"It checks no fine print, and so cannot tell a copy by it. {NEEDED_FOR_FINE_PRINT}"
    known = {look for look, reference in zip(manifest.looks, learnt.references, strict=True) if reference is not None}
    passed = ", ".join(f"{kind} {count} of {trials}" for kind, (count, trials) in learnt.passed.items())
    said = f"It checks the fine print of {len(known)} of {len(set(manifest.looks))} faces. Passed: {passed}."
    if lacking := [
        f"{manifest.designs[x.design].name} {x.face}" for x in dict.fromkeys(manifest.looks) if x not in known
    ]:
        said += f" Not checked: {', '.join(lacking)}. {NEEDED_FOR_FINE_PRINT}"
    return said


def teach_and_score(
    labels: Sequence[Label],
    currencies: Sequence[str],
    lesson: "Lesson",
    output: Path,
    layouts: Sequence[Layout] = (),
    base: Pack | None = None,
    *,
    json: bool = False,
) -> bool:
    """False if a test note was counted wrongly. Other currencies' test notes are scored as foreign."""
    from counterd_models.examples import HELD_OUT_SHARE, split_by_group
    from counterd_models.extending import extend
    from counterd_models.paper_recipe import TEST_SHARE
    from counterd_models.teach import teach

    share = TEST_SHARE if lesson.paper_recipe else HELD_OUT_SHARE
    learning, testing = split_by_group([label for label in labels if label.currency in currencies], share)
    testing += [label for label in labels if label.currency not in currencies and label.split == "test"]
    with progress_bars() as progress:
        taught = extend(base, learning, lesson, progress) if base else teach(learning, lesson, progress)
        pack = unpack(taught.content, lesson.name)
        card, _ = score(pack, testing, progress)
    unlearnt = {label.side_name for label in testing if label.currency in currencies}
    untrained = sorted({*taught.untrained, *(unlearnt - {label.side_name for label in learning})})
    scores = card.summary() | {"untrained": untrained, "cross_validation": taught.trials}
    write_whole(output, amended(pack, scores=scores, serials=layouts_of(pack, layouts)))
    if lesson.checkpoint:
        lesson.checkpoint.unlink(missing_ok=True)

    wrong = [f"{label.path}: labelled {label.side_name}, but {doubt}" for label, doubt in taught.wrong_labels.items()]
    if json:
        json_line(
            type="scorecard",
            pack=str(output),
            **scores,
            fine_print=_fine_print_known(pack),
            wrong_labels=wrong,
            mistakes=card.mistakes,
        )
        return not card.mistakes
    if testing:
        print_scorecard(card, f"{len(testing)} held-out notes")
    else:
        say(f"Too few notes to hold any out. Untested: {', '.join(card.untested)}")
    if untrained:
        say(f"Untrained, and so rejected: {', '.join(untrained)}", "yellow")
    passed = ", ".join(f"{kind} {count} of {trials}" for kind, (count, trials) in taught.trials.items())
    if passed:
        say(f"Passed the print check in cross-validation: {passed}")
    if lesson.fine_print:
        say(_fine_print_known(pack))
    if wrong:
        say("\n".join(["These labels look wrong, and were left out:", *wrong]), "yellow")
    ability = "it authenticates" if pack.manifest.infrared else "without infrared, it does not authenticate"
    if pack.manifest.features:
        ability += f", and checks {', '.join(pack.manifest.features)}"
    say(f"Wrote {output}: {len(pack.manifest.designs)} designs; {ability}.", "bold")
    if layouts:
        say(_serials_known(load_pack(output.absolute())))
    return not card.mistakes
