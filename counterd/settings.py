"""Strict YAML: every wrong key or value is named with its line."""

import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, Strict, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

from counterd.errors import InputError, word_problem
from counterd.reading import read_bounded

MAX_BYTES = 100_000
MAX_DEPTH = 10


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Mounting(Settings):
    """How a sensor sits in the machine, where its own description does not say."""

    face: Literal["upper", "lower"] | None = None
    place_mm: float = Field(0, ge=0, le=1000)
    offset_mm: float = Field(0, ge=-100, le=100)
    reversed_pixels: bool = False


class DriverSettings(Settings):
    driver: str
    mounting: Mounting = Mounting()


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return info.context["folder"] / path.expanduser() if info.context else path


# A relative path starts at the configuration file, so that it means the same from any working folder.
ConfigPath = Annotated[Path, Strict(False), AfterValidator(_beside_the_file)]
Model = TypeVar("Model", bound=Settings)


def read_file(path: Path) -> bytes:
    return read_bounded(path, MAX_BYTES, "a configuration")


def parse_settings(content: bytes, model: type[Model], name: str) -> Model:
    try:
        _refuse_aliases_and_depth(content)
        tree = yaml.compose(content, yaml.SafeLoader)
        _refuse_repeated_keys(tree)
        values = yaml.safe_load(content)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{name}, line {line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:  # the last three from tags such as !!int
        raise InputError(f"{name}: not valid YAML ({' '.join(str(error).split())})") from None
    _fill_bare_sections(tree, values, model)
    try:
        return model.model_validate({} if values is None else values, context={"folder": Path(name).parent})
    except ValidationError as error:
        problems = [f"{name}, line {_line(tree, each['loc'])}: {_explain(each, model)}" for each in error.errors()]
        raise InputError("\n".join(problems)) from None


def _refuse_aliases_and_depth(content: bytes) -> None:
    depth = 0
    for event in yaml.parse(content, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH or isinstance(event, yaml.AliasEvent):
            problem = "nested too deeply" if depth > MAX_DEPTH else "aliases (*name) are not allowed"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)  # type: ignore[arg-type]


def _refuse_repeated_keys(node: yaml.Node | None) -> None:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_repeated_keys(item)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is set twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
            _refuse_repeated_keys(value)


def _fill_bare_sections(node: yaml.Node | None, values: Any, model: type[BaseModel]) -> None:
    """A heading with nothing under it asks for the section with its defaults. Only a written null turns one off."""
    if not isinstance(node, yaml.MappingNode) or not isinstance(values, dict):
        return
    for key, value in node.value:
        field = model.model_fields.get(str(key.value))
        if field is None or key.value not in values:
            continue
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                if values[key.value] is None and value.value == "":
                    values[key.value] = {}
                _fill_bare_sections(value, values[key.value], kind)


def _line(node: yaml.Node | None, place: Sequence[int | str]) -> int:
    line = 0
    for step in place:
        if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            line, node = node.value[step].start_mark.line, node.value[step]
        elif isinstance(node, yaml.MappingNode):
            entries = [(key.start_mark.line, value) for key, value in node.value if key.value == str(step)]
            line, node = entries[0] if entries else (line, node)
    return line + 1


def _explain(problem: ErrorDetails, model: type[BaseModel]) -> str:
    place = ".".join(str(step) for step in problem["loc"] if step != "[key]") or "the file"
    if problem["type"] == "extra_forbidden":
        known = _keys_at(model, problem["loc"][:-1])
        close = difflib.get_close_matches(str(problem["loc"][-1]).lower(), known, 1)
        return f"{place}: unknown key" + (f"; did you mean {close[0]}?" if close else "")
    if problem["type"] == "model_type":
        return f"{place}: should hold keys and values"
    message = word_problem({**problem, "loc": ()})
    scalar = isinstance(problem["input"], str | int | float) and problem["type"] != "string_pattern_mismatch"
    return f"{place}: {message}" + (f" (found {problem['input']!r})" if scalar else "")


def _keys_at(kind: Any, place: Sequence[int | str]) -> list[str]:
    if not hasattr(kind, "model_fields"):
        return [key for inner in get_args(kind) for key in _keys_at(inner, place)]
    steps = [step for step in place if isinstance(step, str)]
    if not steps:
        return list(kind.model_fields)
    return _keys_at(kind.model_fields[steps[0]].annotation, steps[1:]) if steps[0] in kind.model_fields else []
