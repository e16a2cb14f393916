"""Teaching a currency. The daemon captures the notes, and `counterd group` and `counterd teach` do the rest."""

import re
import shutil
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import fastapi
from fastapi import APIRouter, Body, HTTPException, Response
from pydantic import BaseModel

from counterd.errors import InputError
from counterd.machine.commands.base import Text
from counterd.machine.commands.preparing import PACK_NAME_PATTERN
from counterd.machine.workshop import pack_sources
from counterd.panel.context import Context, PanelContext, needs
from counterd.panel.jobs import Jobs
from counterd.panel.lessons import Heap, Lesson
from counterd.panel.pack_facts import about_pack, scores_in
from counterd.verdict.drawing import to_png
from counterd.verdict.grouping.index import REMOVED, UNSORTED, move_note, notes_in
from counterd.verdict.label import typed_label
from counterd.verdict.pack import shipped_names

router = APIRouter(prefix="/api/teaching", dependencies=[needs("supervisor")])
Name = Annotated[str, fastapi.Path(pattern=PACK_NAME_PATTERN)]
Json = dict[str, Any]
_jobs = Jobs()
_one_change_at_a_time = threading.Lock()


class Naming(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    currency: Text
    value: Text
    face: Text
    series: Text = ""
    upside_down: set[int] = set()  # the groups whose pictures are
    counterfeit: bool = False  # for notes that were captured with a label


@router.get("")
def overview(panel: PanelContext) -> Json:
    """The names under which notes have been captured, the latest first, and every pack."""
    folders = [x for x in (panel.state / "teaching").glob("*/") if re.fullmatch(PACK_NAME_PATTERN, x.name)]
    return {
        "lessons": [folder.name for folder in sorted(folders, key=_changed_ns, reverse=True)],
        "packs": [{"name": name} | about_pack(source) for name, source in pack_sources(panel.state).items()],
    }


@router.get("/{name}")
def progress(name: Name, panel: PanelContext) -> Json:
    """What has been captured under this name, and how sorting and teaching it went."""
    folder, pack, job = _folder(panel, name), _pack_file(panel, name), _jobs.latest.get(name)
    running, error = bool(job and job.running), job and job.error
    try:
        heaps = Lesson(folder).heaps()
    except InputError as problem:
        heaps, error = {}, str(problem)
    captured = Counter[str]()
    for heap in heaps.values():
        if heap.label and not heap.left_out:
            captured[heap.label.side_name + " (counterfeit)" * heap.label.counterfeit] += len(heap.notes)
    # An earlier pack of this name is not the outcome of a teaching that failed, nor of notes that have changed since.
    taught = pack.exists() and pack.stat().st_mtime_ns >= _changed_ns(folder) and not (running or error)
    return {
        "pack": pack.stem,
        "captured": dict(captured),
        "unsorted": len(notes_in(folder / UNSORTED)),
        "groups": [{"id": key} | _about_heap(heap) for key, heap in heaps.items()],
        "job": job and job.kind,
        "running": running,
        "progress": job.lines[-1] if job and running and job.lines else None,
        "error": error and error.replace(f"{folder}/", "").replace(f"{folder}: ", ""),
        "taught": taught,
        "scorecard": ((job and job.scorecard) or scores_in(pack)) if taught else None,
    }


@router.post("/{name}")
async def teach(name: Name, panel: PanelContext, extend: Annotated[Text | None, Body(embed=True)] = None) -> Json:
    """Start teaching the pack of this name. With `extend`, it also holds the designs of that pack."""
    pack, sources = _pack_file(panel, name), pack_sources(panel.state)
    if extend and (extend not in sources or sources[extend] == pack):
        raise HTTPException(409, f"there is no other pack {extend!r} to add these notes to")
    _require_no_capture(panel)
    pack.parent.mkdir(exist_ok=True)
    _jobs.start(name, "teach", [_folder(panel, name), "-o", pack, *(["--extend", sources[extend]] if extend else [])])
    return {"running": True}


@router.post("/{name}/sort")
async def sort(name: Name, panel: PanelContext) -> Json:
    """Start sorting the notes that were captured without a label."""
    _require_no_capture(panel)
    _jobs.start(name, "group", [_folder(panel, name) / UNSORTED, "-o", _folder(panel, name)])
    return {"running": True}


@router.delete("/{name}")
def delete(name: Name, panel: PanelContext) -> None:
    """Delete all that was captured under this name, for good. Its pack stays."""
    with _changing(panel, name) as folder:
        if folder.exists():
            shutil.rmtree(folder)


@router.delete("/{name}/unsorted")
def discard_unsorted(name: Name, panel: PanelContext) -> None:
    """Remove the captures that wait to be sorted, such as one that a power cut has damaged."""
    with _changing(panel, name) as folder:
        for path in notes_in(folder / UNSORTED):
            move_note(path, folder / REMOVED)


@router.get("/{name}/groups/{group}")
def notes_of_group(name: Name, group: str, panel: PanelContext) -> list[str]:
    """Its notes, the most typical first."""
    return Lesson(_folder(panel, name)).heap(group).notes


@router.put("/{name}/groups/{group}")
def name_group(name: Name, group: str, naming: Naming, panel: PanelContext) -> None:
    """Name it, or change its name. With two faces, `face` is that of the first."""
    cells = naming.model_dump(include={"currency", "value", "face", "series"})
    label = typed_label(cells | {"counterfeit": "yes" * naming.counterfeit})
    with _changing(panel, name) as folder:
        heap = (lesson := Lesson(folder)).heap(group)
        if heap.groups and label.counterfeit:
            raise InputError("a pile is of genuine notes; remove these, and capture them with a label")
        lesson.rename(heap, label, naming.upside_down)


@router.delete("/{name}/groups/{group}")
def remove_group(name: Name, group: str, panel: PanelContext) -> None:
    """Leave all its notes out."""
    with _changing(panel, name) as folder:
        (lesson := Lesson(folder)).remove(lesson.heap(group).notes)


@router.delete("/{name}/notes/{note}")
def remove_note(name: Name, note: str, panel: PanelContext) -> None:
    """Leave one note out."""
    with _changing(panel, name) as folder:
        Lesson(folder).remove([note])


@router.get("/{name}/notes/{note}", response_class=Response)
def picture(name: Name, note: str, panel: PanelContext, group: int | None = None) -> Response:
    """The face that is in that group, lying as the group's picture does."""
    return Response(to_png(Lesson(_folder(panel, name)).picture(note, group)), media_type="image/png")


@contextmanager
def _changing(panel: Context, name: str) -> Iterator[Path]:
    with _one_change_at_a_time:
        _require_no_capture(panel)
        _jobs.require_idle(name)
        yield _folder(panel, name)
        _jobs.latest.pop(name, None)


def _require_no_capture(panel: Context) -> None:
    if (panel.live_status()["capture"] or {}).get("running"):
        raise HTTPException(409, "wait for the capture to end")


def _folder(panel: Context, name: str) -> Path:
    return panel.state / "teaching" / name


def _pack_file(panel: Context, name: str) -> Path:
    """A shipped pack's name would hide that pack."""
    return panel.state / "packs" / f"{name}{'-own' * (name.upper() in shipped_names())}.pack"


def _changed_ns(folder: Path) -> int:
    """Every change to a lesson adds a file to its folder or to one of these, or replaces one."""
    return max((x.stat().st_mtime_ns for x in (folder, folder / UNSORTED, folder / REMOVED) if x.exists()), default=0)


def _about_heap(heap: Heap) -> Json:
    return {
        "notes": len(heap.notes),
        "typical": heap.notes[0],
        "name": heap.label and heap.label.name_cells,
        "counterfeit": bool(heap.label and heap.label.counterfeit),
        "faces": heap.groups,
        "upside_down": heap.upside_down,
        "left_out": heap.left_out,
    }
