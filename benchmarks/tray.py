"""The shipped tray models on real photos: scores, a cross-check with pycocotools, stretching, and time."""

import contextlib
import io
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import typer
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from counterd.arrays import Array
from counterd.cli.output import json_line
from counterd.tray.boxes import resized
from counterd.tray.coco import BoxedPhoto, read_coco
from counterd.tray.model_file import DETECTORS, SECOND_LOOK
from counterd.tray.reading import TrayReader, decide, open_reader
from counterd.tray.scoring import MATCH_FROM, Counts, Trial, count, summarise, try_photo, try_photos

PHONE_SIDE = 4032


def by_pycocotools(coco: Path, trials: Sequence[Trial], threshold: float) -> Counts:
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(str(coco))
        truth.dataset.setdefault("info", {})
        images = {image["file_name"]: number for number, image in truth.imgs.items()}
        classes = {category["name"]: number for number, category in truth.cats.items()}
        found = [
            {
                "image_id": images[trial.photo.path.name],
                "category_id": classes.get(each.piece.name, 0),
                "bbox": [*each.box[:2], each.box[2] - each.box[0], each.box[3] - each.box[1]],
                "score": each.score,
            }
            for trial in trials
            for each in trial.candidates
            if each.score >= threshold
        ]
        scoring = COCOeval(truth, truth.loadRes(found), "bbox")
        scoring.params.iouThrs, scoring.params.areaRng, scoring.params.maxDets = [MATCH_FROM], [[0, 1e10]], [1000]
        scoring.params.catIds = [0, *classes.values()]
        scoring.evaluate()
    scored = [each for each in scoring.evalImgs if each]
    right = sum(int((each["dtMatches"] > 0).sum()) for each in scored)
    return Counts(right, sum(len(each["dtIds"]) for each in scored), sum(len(each["gtIds"]) for each in scored))


def reshaped(reader: TrayReader, photo: BoxedPhoto) -> Trial:
    """Squares become 3:4, as phones take them, and the rest become squares, like the dinar photos."""
    picture, boxes = photo.read()
    rows, columns = picture.shape[:2]
    size = (columns * 3 // 4, rows) if rows == columns else (max(rows, columns),) * 2
    stretched = BoxedPhoto(photo.path, size, "", "", boxes * np.tile(np.divide(size, (columns, rows)), 2), photo.pieces)
    return try_photo(stretched, reader.candidates(resized(picture, *size)))


def without_money(photo: BoxedPhoto) -> Array | None:
    """The widest strip beside all the money, if it is a quarter of the photo."""
    picture, boxes = photo.read()
    (left, top), (right, bottom) = boxes[:, :2].min(0).astype(int).clip(0), boxes[:, 2:].max(0).astype(int) + 1
    strip = max((picture[:top], picture[bottom:], picture[:, :left], picture[:, right:]), key=np.size)
    return strip if 4 * strip.size >= picture.size else None


def milliseconds(reader: TrayReader, photos: Sequence[BoxedPhoto]) -> dict[str, float]:
    """At the size of a phone's 12 megapixels."""
    times = []
    for photo in photos:
        picture = photo.read()[0]
        picture = resized(picture, *(extent * PHONE_SIDE // max(picture.shape) for extent in picture.shape[1::-1]))
        start = time.perf_counter()
        reader.read(picture)
        times.append(1000 * (time.perf_counter() - start))
    figures = {"median": np.median(times), "mean": np.mean(times), "p95": np.percentile(times, 95), "most": max(times)}
    return {name: round(float(figure)) for name, figure in figures.items()} | {"photos": len(times)}


def main(coco: Path = Path("../shared/data/photos/test.json"), scores: bool = True, timed_every: int = 3) -> None:
    photos = read_coco(coco)
    for model in DETECTORS:
        for look in (SECOND_LOOK, "none") if scores else ():
            reader = open_reader(model, look)
            limits, trials = reader.detector.description, try_photos(reader, photos, lambda *_: None)
            assert count(trials, limits.threshold)["all"] == by_pycocotools(coco, trials, limits.threshold)
            json_line(model=model, second_look=look, **summarise(trials, limits.threshold, limits.certain_above))
        if timed_every:
            json_line(model=model, ms=milliseconds(open_reader(model, SECOND_LOOK), photos[::timed_every]))
    if scores:
        reader = open_reader(DETECTORS[0], SECOND_LOOK)
        limits = reader.detector.description.threshold, reader.detector.description.certain_above
        json_line(trial="reshaped", **summarise([reshaped(reader, photo) for photo in photos], *limits))
        empty = [decide(reader.candidates(x), *limits) for x in map(without_money, photos) if x is not None]
        named = [reading for reading in empty if reading.items]
        json_line(trial="no money", photos=len(empty), named=len(named), certain=sum(each.certain for each in named))


if __name__ == "__main__":
    typer.run(main)
