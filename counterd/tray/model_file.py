"""A tray model is an ONNX file that describes itself in its metadata."""

import os
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnxruntime
from pydantic import BaseModel, Field, ValidationError

from counterd.arrays import Array
from counterd.errors import InputError, first_problem
from counterd.reading import read_bounded
from counterd.tray.pieces import Piece

SHIPPED = Path(__file__).parent.parent / "packs" / "tray"
DETECTORS = ("mobilenet", "mbdm")  # the first is the default
SECOND_LOOK = "second-look"
METADATA_KEY = "counterd"
MAX_BYTES = 1_000_000_000  # the paper's network at full width is a fifth of this
Role = Literal["detector", "second look"]


class Description(BaseModel, frozen=True):
    version: Literal[1] = 1
    role: Role
    classes: list[str] = Field(min_length=1)
    threshold: float = Field(0.5, gt=0, le=1)  # the least score of an item
    certain_above: float = Field(1, gt=0, le=1)  # the least confidence of a total that is stated as certain
    recipe: dict[str, Any] = {}


class Model:
    def __init__(self, content: bytes, role: Role, name: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(2, len(os.sched_getaffinity(0)))
        options.add_session_config_entry("session.force_spinning_stop", "1")  # or two models' threads would fight
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
            described = self._session.get_modelmeta().custom_metadata_map[METADATA_KEY]
            self.description = Description.model_validate_json(described)
            self.pieces = [Piece.named(each) for each in self.description.classes]
        except ValidationError as error:
            raise InputError(f"{name}: this tray model is damaged or too new ({first_problem(error)})") from None
        except Exception:  # ONNX Runtime's errors have no common base
            raise InputError(f"{name}: not a tray model") from None
        if self.description.role != role:
            raise InputError(f"{name}: this is a {self.description.role}, where a {role} is wanted")

    def run(self, pictures: list[Array]) -> list[Array]:
        return self._session.run(None, {"pictures": np.stack(pictures)})


def model_content(name: str) -> bytes:
    """Of a shipped name, in any letter case, or a file."""
    path = SHIPPED / f"{name.lower()}.onnx" if name.lower() in (*DETECTORS, SECOND_LOOK) else Path(name)
    if not path.is_file():
        raise InputError(f"{name}: no such file, and not a shipped model ({', '.join(DETECTORS)})")
    return read_bounded(path, MAX_BYTES, "a tray model")


def load_model(name: str, role: Role) -> Model:
    return Model(model_content(name), role, name)
