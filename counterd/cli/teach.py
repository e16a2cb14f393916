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
    dpi: options.Dpi = None,
    json: options.Json = False,
) -> None:
    """Make a pack from labelled notes. If interrupted, the same command resumes.

    Without --serials, it finds the serials that labels.csv gives in a column `serial`; a few notes a design will do.
    """
    check_writable(output)
    labels = read_labels(folder, dpi)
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

    lesson = Lesson(output.stem[:100], steps, output.with_name(f"{output.name}.resume"), paper_recipe=paper_recipe)
    if not teach_and_score(labels, currencies, lesson, output, layouts, json=json):
        raise Exit(1)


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


def teach_and_score(
    labels: Sequence[Label],
    currencies: Sequence[str],
    lesson: "Lesson",
    output: Path,
    layouts: Sequence[Layout] = (),
    *,
    json: bool = False,
) -> bool:
    """False if a test note was counted wrongly. Other currencies' test notes are scored as foreign."""
    from counterd_models.examples import HELD_OUT_SHARE, split_by_group
    from counterd_models.paper_recipe import TEST_SHARE
    from counterd_models.teach import teach

    share = TEST_SHARE if lesson.paper_recipe else HELD_OUT_SHARE
    learning, testing = split_by_group([label for label in labels if label.currency in currencies], share)
    testing += [label for label in labels if label.currency not in currencies and label.split == "test"]
    with progress_bars() as progress:
        taught = teach(learning, lesson, progress)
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
        json_line(type="scorecard", pack=str(output), **scores, wrong_labels=wrong, mistakes=card.mistakes)
        return not card.mistakes
    if testing:
        print_scorecard(card, f"{len(testing)} held-out notes")
    else:
        say(f"Too few notes to hold any out. Untested: {', '.join(card.untested)}")
    if untrained:
        say(f"Untrained, and so rejected: {', '.join(untrained)}", "yellow")
    passed = ", ".join(f"{kind} {count} of {trials}" for kind, (count, trials) in taught.trials.items())
    say(f"Passed the print check in cross-validation: {passed}")
    if wrong:
        say("\n".join(["These labels look wrong, and were left out:", *wrong]), "yellow")
    ability = "it authenticates" if pack.manifest.infrared else "without infrared, it does not authenticate"
    if pack.manifest.features:
        ability += f", and checks {', '.join(pack.manifest.features)}"
    say(f"Wrote {output}: {len(pack.manifest.designs)} designs; {ability}.", "bold")
    if layouts:
        say(_serials_known(load_pack(output.absolute())))
    return not card.mistakes
