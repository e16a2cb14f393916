from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Exit, Option

from counterd.audit.reader import read_log
from counterd.audit.rejudging import rejected_note, rejudge
from counterd.cli.output import say
from counterd.cli.photos import Photos
from counterd.cli.simulating import sharp_enough
from counterd.errors import InputError
from counterd.files import check_writable, write_whole
from counterd.imaging.note_files import read_note
from counterd.imaging.observation import Observation
from counterd.machine.admission import trusts_files
from counterd.verdict.drawing import draw
from counterd.verdict.explanation import Explanation, average, explain_note
from counterd.verdict.judge import Judge
from counterd.verdict.labels import read_labels
from counterd.verdict.pack import load_pack
from counterd.verdict.pack_set import PackSet
from counterd.verdict.verdict import Verdict
from counterd_drivers.simulator.feeder import Feeder
from counterd_drivers.simulator.optics import Optics
from counterd_drivers.simulator.sensor_build import SensorBuild
from counterd_drivers.simulator.sheets import Truth, sheet_from_file

MOST_AVERAGED = 200


def explain(
    subject: Annotated[
        str,
        Argument(
            help="A picture or capture; a training folder, to average over a class; or a record's number.",
            metavar="SUBJECT",
        ),
    ],
    pack: Annotated[
        str | None, Option(help="For a picture or folder: a shipped pack, or a pack file.", metavar="PACK")
    ] = None,
    state: Annotated[Path | None, Option(help="For a record: the state folder, or a backup.", metavar="DIR")] = None,
    output: Annotated[Path, Option("-o", "--output", help="The PNG to write.", metavar="FILE")] = Path(
        "explanation.png"
    ),
    value: Annotated[str | None, Option(help="With a folder: the class's value.", metavar="AMOUNT")] = None,
    face: Annotated[str, Option(help="With a folder: its face.", metavar="front|back")] = "front",
    series: Annotated[str | None, Option(help="With a folder: its series, if it has several.", metavar="TEXT")] = None,
) -> None:
    """Draw why a note got its verdict. Shows its channels, where it departs from genuine notes, and the heat maps."""
    check_writable(output)
    if state:
        _explain_record(subject, state, output)
        return
    if pack is None:
        raise InputError("give --pack to explain a picture, or --state to explain a record")
    path = Path(subject)
    if output.resolve() == path.resolve():
        raise InputError(f"{output}: this would overwrite the note")
    judge = Judge(load_pack(pack))
    feeder = Feeder(Optics(sharp_enough(SensorBuild(), [judge.pack])), np.random.default_rng(0))
    photos = Photos(PackSet.of(judge.pack))
    if path.is_dir():
        explanation, headlines = _explain_class(path, judge, partial(_scan, feeder, photos), value, face, series)
    else:
        scan = _scan(feeder, photos, path)
        trusted = trusts_files(judge.pack.manifest, scan.stream)
        explanation = explain_note(judge, scan.planes, trusted=trusted, sharp=scan)
        headlines = describe_verdict(judge.judge(scan, trusted=trusted))
        if not trusted:
            headlines.append(f"The pack does not know the sensor {scan.stream.sensor!r}, so only the print was judged.")
    write_whole(output, draw(explanation, headlines))
    say("\n".join([*headlines, f"Wrote {output}"]))


def _explain_record(number: str, state: Path, output: Path) -> None:
    if not number.isdecimal():
        raise InputError(f"with --state, give a record's number, not {number!r}")
    with read_log(state) as log:
        note = rejected_note(log, int(number))
        again, body = rejudge(log, note), note.record
        where = f"machine {log.identity.machine}, source {log.identity.source}, pack {str(body.pack)[:12]}"
    headlines = [
        f"Record {note.seq}, {note.time}, operator {body.operator or 'not named'}, {where}",
        f"Rejected: {body.reason}" + (f" ({body.detail})" if body.detail else ""),
        again.conclusion if again else "It has no pictures, or they have expired.",
    ]
    say("\n".join(headlines))
    if again:
        if body.authenticity != "genuine":  # the wear of a note that was found genuine is no ground for suspicion
            headlines.append(describe_verdict(again.verdict)[1])
        write_whole(output, draw(again.upright, headlines))
        say(f"Wrote {output}")
        raise Exit(int(not again.agrees))


def describe_verdict(verdict: Verdict) -> list[str]:
    note = f"{verdict.design.name}, direction {verdict.direction}, " if verdict.design else ""
    if verdict.reason is None:
        outcome = f"Counted: {note}{verdict.authenticity}"
    else:
        outcome = f"Rejected: {note}{verdict.reason}" + (f" ({verdict.detail})" if verdict.detail else "")
    return [outcome, "   ".join(f"{name} {score:.2f}" for name, score in verdict.scores.items())]


def _scan(feeder: Feeder, photos: Photos, path: Path, turned: bool = False) -> Observation:
    sheet = sheet_from_file(photos.straighten(read_note(path))[0], Truth())
    scan = feeder.scan(sheet.turned() if turned else sheet)
    if scan is None:
        raise InputError(f"{path}: no note can be seen in it")
    return scan


def _explain_class(
    folder: Path,
    judge: Judge,
    scan_of: Callable[[Path, bool], Observation],
    value: str | None,
    face: str,
    series: str | None,
) -> tuple[Explanation, list[str]]:
    currencies = {design.currency for design in judge.pack.manifest.designs}
    labels = [label for label in read_labels(folder) if label.currency in currencies and not label.counterfeit]
    chosen = [
        label
        for label in labels
        if label.money.split()[0] == value
        and label.face == face.lower()
        and (series or label.series).lower() == label.series
    ]
    classes = sorted({label.side_name for label in chosen or labels})
    if not chosen or len(classes) > 1:
        known = "; ".join(classes) or "it has none of this pack's"
        raise InputError(f"{folder}: choose one class with --value, --face and --series ({known})")
    scans = (scan_of(label.path, label.turned) for label in chosen[:MOST_AVERAGED])
    explanations = [
        explain_note(judge, scan.planes, trusted=trusts_files(judge.pack.manifest, scan.stream)) for scan in scans
    ]
    return average(explanations), [f"Mean of {len(explanations)} notes: {classes[0]}"]
