"""counterd check --feed: what a note that is passed through says about the machine."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from counterd.app import open_board, open_sensors
from counterd.config import Config
from counterd.errors import InputError
from counterd.imaging.calibration import read_calibration
from counterd.imaging.channels import PATH_FACES, face_of, titles_of
from counterd.imaging.lines import StreamInfo
from counterd.imaging.observation import Observation
from counterd.machine.admission import knows_sensor
from counterd.machine.transport import Transport
from counterd.machine.trial import Pass, Trial
from counterd.verdict.jury import Jury
from counterd.verdict.pack_set import load_packs
from counterd.verdict.reasons import Reason
from counterd.verdict.verdict import Verdict

MOST_OFF_MM = 5
FEWEST_PASSES = 3  # while there are notes, so that one misfeed does not fail the check
MIRROR = "change mounting.reversed_pixels of that sensor in the configuration"
HINTS: dict[Reason | None, str] = {
    Reason.WRONG_SIZE: "If it is a good one, check the dpi and the ticks in a metre",
    Reason.DROPPED_LINES: "Its lines lay too far apart: check the dpi along and the ticks in a metre",
    Reason.FACES_DIFFER: "If it is a good one, look at the lower pictures, and check that bank's place and offset",
}
Finding = tuple[str, bool, str]  # its subject, whether it is good, and the words


def listed(discards: Mapping[str, int]) -> str:
    return "; ".join(f"{count:,} {cause}" for cause, count in discards.items())


async def feed_findings(config: Config, state: Path, pictures: Path) -> list[Finding]:
    board = open_board(config)
    sensors, trial = open_sensors(config, board), Trial(config.transport, board, read_calibration(state))
    running = [asyncio.create_task(device.run(trial.handle)) for device in (board, sensors)]
    try:
        first = await trial.feed_to(config.transport.resting)
        of_the_pockets, passes = await _of_the_pockets(trial, first, config.transport)
    finally:
        for task in running:
            task.cancel()
    # Only now, because judging and saving would keep the board waiting beyond its watchdog.
    assert trial.stream
    note, of_the_note = _best_note([note for passed in passes for note in passed.notes], config)
    findings = [*_of_the_lines(first, note, trial.stream, pictures), *of_the_note, *of_the_pockets]
    for name, device in (("sensor", sensors), ("board", board)):
        if discards := getattr(device, "discards", {}):
            findings.insert(0, (name, False, f"discarded while the belt ran: {listed(discards)}"))
    return findings


def _of_the_lines(passed: Pass, note: Observation | None, stream: StreamInfo, folder: Path) -> Iterator[Finding]:
    if passed.trouble:
        yield "feed", False, passed.trouble
    silent = [name for number, bank in enumerate(stream.banks) if not passed.lines[number] for name in bank.names]
    if silent and passed.sightings:
        yield "feed", False, f"no lines came of {titles_of(silent)}"
    if note:
        planes, subject = note.full_size(), "the note"
    else:
        planes, subject = {}, "the raw lines"
        for bank, blocks in ((stream.banks[number], own) for number, own in passed.lines.items() if own):
            planes.update(zip(bank.names, np.concatenate(blocks).swapaxes(0, 1), strict=True))
        advice = "the sensor found no note" if passed.sightings else "no note came; put a good one in the hopper"
        yield "feed", False, advice
    if planes:
        folder.mkdir(parents=True, exist_ok=True)
        for name, plane in planes.items():
            Image.fromarray(np.ascontiguousarray(plane)).save(folder / f"{name}.png")
        yield "feed", True, f"{subject} in {len(planes)} channels: {folder}/NAME.png"


def _best_note(notes: list[Observation], config: Config) -> tuple[Observation | None, list[Finding]]:
    """One good note shows that the machine is right, whatever else lay in the hopper."""
    if not notes:
        return None, []
    try:
        jury = Jury(load_packs(config.pack), config.paper_transmission)
    except InputError:
        jury = None
    found = [(note, _of_the_note(note, jury, config.transport.leading_edge)) for note in notes]
    note, finding = max(found, key=lambda each: each[1][1])
    return note, [finding]


def _of_the_note(note: Observation, jury: Jury | None, edge: str) -> Finding:
    outline = note.outline
    size = f"{outline.length_mm:.1f} x {outline.width_mm:.1f} mm, skewed by {outline.skew_degrees:.1f} degrees"
    if outline.width_mm > 1.2 * outline.length_mm:
        seems = f"it seems to go {'short' if edge == 'long' else 'long'} edge first"
        return "note", False, f"{size}: {seems}. Set transport.leading_edge, or check the ticks in a metre"
    if jury is None:
        return "note", True, f"{size}; with no pack, look at the pictures to see that the print is not mirrored"
    verdict = _judged(jury, note)
    if verdict.design and verdict.reason is None:
        return "note", True, f"{verdict.design.name}, direction {verdict.direction}, {verdict.authenticity}; {size}"
    if mirrored := _mirrored_faces(jury, note, verdict):
        return "note", False, f"the pixels of the {mirrored} are in reverse order; {MIRROR}"
    cause = f"{verdict.reason} ({verdict.detail})" if verdict.detail else verdict.reason
    return "note", False, f"rejected as {cause}; {size}. {HINTS.get(verdict.reason, 'Try again with a good note')}"


def _judged(jury: Jury, note: Observation) -> Verdict:
    return jury.judge(note, lambda judge: knows_sensor(judge.pack.manifest, note.stream))[1]


def _mirrored_faces(jury: Jury, note: Observation, verdict: Verdict) -> str | None:
    """Those that are recognised only in a mirror."""
    if verdict.design:
        return None
    present = [face for face in PATH_FACES if any(face_of(name) == face for name in note.planes)]
    for faces in ([present[0]], [present[-1]], present):
        planes = {name: np.fliplr(x).copy() if face_of(name) in faces else x for name, x in note.planes.items()}
        if jury.judge(replace(note, planes=planes), lambda _: False)[1].design:
            return f"{' and '.join(faces)} face" if len(present) > 1 else "sensor"
    return None


async def _of_the_pockets(trial: Trial, first: Pass, transport: Transport) -> tuple[list[Finding], list[Pass]]:
    """No gate is moved until the resting pocket has shown that the sensor's and the board's ticks agree."""
    if first.lead_tick is None or first.trouble:
        return [], [first]
    findings, passes = [_distance(trial, first, transport, transport.resting)], [first]
    gated = [pocket.name for pocket in transport.pockets if pocket.gate_mm]
    while gated and not passes[-1].hopper_empty and not passes[-1].trouble and findings[0][1]:
        passes.append(await trial.feed_to(pocket := gated.pop(0)))
        findings.append(_distance(trial, passes[-1], transport, pocket))
    if gated:
        why = "put a few notes in the hopper for each" if findings[0][1] else "mend the first one"
        findings.append(("pocket", True, f"not measured: {', '.join(gated)}; {why}"))
    while len(passes) < FEWEST_PASSES and not (passes[-1].hopper_empty or passes[-1].trouble):
        passes.append(await trial.feed_to(transport.resting))
    return findings, passes


def _distance(trial: Trial, passed: Pass, transport: Transport, pocket: str) -> Finding:
    assert trial.stream
    if passed.trouble or passed.lead_tick is None or not passed.sightings:
        return "pocket", False, f"{pocket}: {passed.trouble or 'the board reported no note at its sensor (SEEN)'}"
    # The first note's sighting, which a later note's in a nearer pocket may precede.
    seen = next((each for each in passed.sightings if each.pocket == pocket), None)
    if seen is None:
        return (
            "pocket",
            False,
            f"{pocket}: its note was seen in {passed.sightings[0].pocket}; check that gate and the pockets' order",
        )
    found_mm, given_mm = (seen.tick - passed.lead_tick) / trial.stream.ticks_per_mm, transport.by_name[pocket].sensor_mm
    words = f"{pocket}: its sensor saw the note at {found_mm:.0f} mm, and sensor_mm is {given_mm:g}"
    if abs(found_mm - given_mm) <= MOST_OFF_MM:
        return "pocket", True, words
    return (
        "pocket",
        False,
        f"{words}. Correct that, or else the bridge's ticks are {given_mm - found_mm:+.0f} mm off the board's",
    )
