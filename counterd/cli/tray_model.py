import hashlib
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from rich.table import Table
from typer import Argument, Option, Typer

from counterd.cli import options
from counterd.cli.output import json_line, out, progress_bars, say
from counterd.cli.teach import require_training_extra
from counterd.cli.tray import Detector, SecondLook
from counterd.errors import InputError
from counterd.files import check_writable, write_whole
from counterd.tray.coco import BoxedPhoto, read_coco, split_by_group
from counterd.tray.model_file import DETECTORS, SECOND_LOOK, Description, Model, load_model, model_content
from counterd.tray.reading import TrayReader, load_second_look, open_reader, read_photo
from counterd.tray.scoring import choose_thresholds, summarise, try_photos
from counterd.verdict.labels import read_labels

app = Typer(no_args_is_help=True, rich_markup_mode=None, help="Train, score and inspect the models of the tray.")
Photos = Annotated[Path, Argument(help="A COCO file of boxed photos.", metavar="COCO")]


@app.command()
def train(
    coco: Photos,
    output: Annotated[Path, Option("-o", "--output", help="The ONNX file to write.", metavar="FILE")],
    network: Annotated[Literal["mobilenet", "mbdm", "second-look"], Option(help="What to train.")] = "mobilenet",
    notes: Annotated[
        Path | None, Option(help="A training folder of notes to compose scenes from.", metavar="DIR")
    ] = None,
    steps: Annotated[
        int, Option(min=1, max=10_000_000, help="Training steps, each of 12 scenes or 40 crops.", metavar="N")
    ] = 1600,
    width: Annotated[float, Option(min=0.03, max=1, help="The width of mbdm; 1 is the paper's.", metavar="X")] = 0.125,
    scales: Annotated[int, Option(min=3, max=4, help="Prediction scales.", metavar="N")] = 4,
    mosaic: Annotated[Literal["none", "2", "4", "6"], Option(help="Pictures in a mosaic.")] = "4",
    weights: Annotated[
        Path | None, Option(help="MobileNetV3 as safetensors; else it is downloaded.", metavar="FILE")
    ] = None,
    start_from: Annotated[str | None, Option(help="Go on from this model of the same kind.", metavar="MODEL")] = None,
    second_look: SecondLook = SECOND_LOOK,
) -> None:
    """Train a detector or the second look. If interrupted, the same command resumes.

    About a seventh of the photos is held back, by group. A detector's thresholds are chosen on those.
    """
    check_writable(output)
    learning, validation = _split(coco)
    labels = [label for label in read_labels(notes) if label.split != "test" and not label.counterfeit] if notes else []
    require_training_extra()
    from counterd_models.fitting import Checkpoint
    from counterd_models.tray import files, training
    from counterd_models.tray.stock import Stock, pieces_of

    pieces = pieces_of(learning + validation, labels)
    look = None if network == "second-look" else load_second_look(second_look)
    if look and look.pieces != pieces:
        raise InputError(
            f"{second_look}: it knows other classes; train a second look first, or pass --second-look none"
        )
    recipe = training.Recipe(network, steps, width, scales, 1 if mosaic == "none" else int(mosaic))
    description = Description(role=recipe.role, classes=[piece.name for piece in pieces], recipe=asdict(recipe))
    earlier = model_content(start_from) if start_from else None
    model = (
        files.restored(earlier, description, str(start_from))
        if earlier
        else training.begun(recipe, len(pieces), weights)
    )
    everything = repr((description, labels, weights)).encode() + coco.read_bytes() + (earlier or b"")
    checkpoint = Checkpoint(output.with_name(f"{output.name}.resume"), hashlib.sha256(everything).hexdigest())
    with progress_bars() as progress:
        training.train(model, Stock(learning, labels, pieces, progress), recipe, progress, checkpoint)
    content = files.export(model, description)
    if network != "second-look":
        content = files.described(content, _validated(Model(content, "detector", str(output)), look, validation))
    write_whole(output, content)
    checkpoint.path.unlink()
    say(f"Wrote {output}.", "bold")


def _validated(detector: Model, look: Model | None, validation: list[BoxedPhoto]) -> Description:
    with progress_bars() as progress:
        trials = try_photos(TrayReader(detector, look), validation, progress)
    thresholds = choose_thresholds(trials)
    _print(summarise(trials, **thresholds), "validation photos")
    return detector.description.model_copy(update=thresholds)


@app.command()
def tune(
    coco: Photos,
    output: Annotated[Path, Option("-o", "--output", help="The ONNX file to write.", metavar="FILE")],
    model: Detector = DETECTORS[0],
    second_look: SecondLook = SECOND_LOOK,
) -> None:
    """Choose a detector's thresholds again. Do so after training a second look; it uses the validation groups."""
    check_writable(output)
    validation, content = _split(coco)[1], model_content(model)
    require_training_extra()
    from counterd_models.tray.files import described

    description = _validated(Model(content, "detector", model), load_second_look(second_look), validation)
    write_whole(output, described(content, description))
    say(f"Wrote {output}.", "bold")


def _split(coco: Path) -> tuple[list[BoxedPhoto], list[BoxedPhoto]]:
    learning, validation = split_by_group(read_coco(coco))
    if not any(photo.pieces for photo in validation):
        raise InputError(f"{coco}: too few photos to hold some back for validation; give at least 7 groups with boxes")
    return learning, validation


@app.command()
def score(
    coco: Photos,
    model: Detector = DETECTORS[0],
    second_look: SecondLook = SECOND_LOOK,
    validation: Annotated[bool, Option("--validation", help="Only the groups that training holds back.")] = False,
    json: options.Json = False,
) -> None:
    """Score a detector on boxed photos. Gives precision, recall and F1 at its own threshold and an IoU of 0.5."""
    photos, reader = _split(coco)[1] if validation else read_coco(coco), open_reader(model, second_look)
    with progress_bars() as progress:
        trials = try_photos(reader, photos, progress)
    limits = reader.detector.description
    summary = summarise(trials, limits.threshold, limits.certain_above)
    if json:
        json_line(**summary)
    else:
        _print(summary, "validation photos" if validation else "photos")


def _print(summary: dict[str, Any], photos: str) -> None:
    table = Table("", box=None)
    for heading in ("True", "Found", "Right", "Precision", "Recall", "F1"):
        table.add_column(heading, justify="right")
    for group, figures in summary["groups"].items():
        table.add_row(
            group, *(f"{figure:.3f}" if isinstance(figure, float) else str(figure) for figure in figures.values())
        )
    out.print(table)
    exact = f"{summary['exact_totals']} of {summary['photos']} {photos}"
    say(f"At a threshold of {summary['threshold']}, {exact} got the exact total.")
    say(f"{summary['certain']} totals were called certain, and {summary['certain_but_wrong']} of those were wrong.")


@app.command()
def gradcam(
    photo: Annotated[Path, Argument(help="A photo of money.", metavar="PHOTO")],
    output: Annotated[Path, Option("-o", "--output", help="The PNG file to write.", metavar="FILE")],
    model: Detector = DETECTORS[0],
) -> None:
    """Draw what each stage of the detector's backbone attends to."""
    check_writable(output)
    if output.suffix.lower() != ".png" or output.resolve() == photo.resolve():
        raise InputError(f"{output}: name a .png file other than the photo")
    picture, description = read_photo(photo)[0], load_model(model, "detector").description
    require_training_extra()
    from counterd_models.tray import files, grad_cam, networks

    detector = files.restored(model_content(model), description, model)
    assert isinstance(detector, networks.Detector)
    write_whole(output, grad_cam.draw_maps(picture, grad_cam.grad_cam(detector, picture)))
    say(f"Wrote {output}.")
