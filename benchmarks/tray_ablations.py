"""Mosaic of four against none, and four scales against three, on one short budget and the validation groups."""

from dataclasses import replace
from pathlib import Path

import typer

from counterd.cli.output import json_line, progress_bars
from counterd.tray.coco import read_coco, split_by_group
from counterd.tray.model_file import SECOND_LOOK, Description, Model, load_model
from counterd.tray.reading import TrayReader
from counterd.tray.scoring import choose_thresholds, count, try_photos
from counterd.verdict.labels import read_labels
from counterd_models.tray import files, training
from counterd_models.tray.stock import Stock, pieces_of


def main(data: Path = Path("../shared/data"), steps: int = 120, network: str = "mobilenet") -> None:
    photos = read_coco(data / "photos" / "train.json")
    notes = [label for label in read_labels(data / "notes") if label.split != "test"]
    (learning, validation), pieces = split_by_group(photos), pieces_of(photos, notes)
    base, look = training.Recipe(network, steps), load_model(SECOND_LOOK, "second look")
    with progress_bars() as progress:
        stock = Stock(learning, notes, pieces, progress)
        for recipe in (base, replace(base, mosaic=1), replace(base, scales=3)):
            model = training.begun(recipe, len(pieces), None)
            training.train(model, stock, recipe, progress, None)
            content = files.export(model, Description(role="detector", classes=[piece.name for piece in pieces]))
            for second_look in (None, look):
                trials = try_photos(TrayReader(Model(content, "detector", network), second_look), validation, progress)
                counts = count(trials, choose_thresholds(trials)["threshold"])
                f1 = {group: round(counts[group].f1, 3) for group in ("all", "bills", "coins")}
                json_line(mosaic=recipe.mosaic, scales=recipe.scales, second_look=bool(second_look), **f1)


if __name__ == "__main__":
    typer.run(main)
