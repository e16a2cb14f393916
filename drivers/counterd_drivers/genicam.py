"""The `genicam` driver: an industrial line camera, through pypylon.

The encoder triggers each line and the lights take turns, so a line's tick follows from how many came before it.
A buffer that failed still counts, and so shows as a gap in the ticks.
"""

import asyncio
import re
import threading
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from counterd.errors import InputError
from counterd.imaging.channels import PAPER_LIGHTS, Kind
from counterd.imaging.lines import Bank, LineBlock, StreamInfo
from counterd.machine.interfaces import Connected, Deliver, Disconnected, Event, StreamStarted
from counterd.machine.transport import Transport
from counterd.settings import DriverSettings

RETRY_S = 1
MOST_UNREAD = 64
COMMAND_PATIENCE_S = 5
Value = bool | int | float | str


class CameraError(Exception):
    """The camera cannot be used as configured. The message says why."""


class GenicamSensor:
    role = "sensor"

    class Settings(DriverSettings):
        model: str = Field(max_length=32)
        serial_number: str | None = None
        interface: str | None = None  # pylon's device class, such as BaslerUsb; others are then not searched
        channels: Literal[1, 3] | list[Kind] = 3  # or their kinds, in their turns
        dpi: int = Field(100, ge=50, le=400)
        dpi_along: int | None = Field(None, ge=25, le=400)
        width: int = Field(792, ge=64, le=4096)
        block_lines: int = Field(64, ge=2, le=1024)
        ticks_per_mm: float = Field(ge=4, le=10_000)
        features: dict[str, Value] = Field({})  # set on the camera, in this order; true executes a command

        @property
        def bank(self) -> Bank:
            kinds = PAPER_LIGHTS[: self.channels] if isinstance(self.channels, int) else tuple(self.channels)
            return Bank(kinds=kinds, pixels=self.width, dpi_across=self.dpi, dpi_along=self.dpi_along or self.dpi)

        @property
        def frame(self) -> dict[str, Value]:
            """The only format and size that the driver decodes."""
            return {"PixelFormat": "Mono8", "Width": self.width, "Height": self.block_lines * len(self.bank.kinds)}

        @model_validator(mode="after")
        def _features_keep_the_frame(self) -> Self:
            for name, needed in self.frame.items():
                if self.features.get(name, needed) != needed:
                    raise ValueError(f"features.{name} is {self.features[name]}, but {_frame_rule(self)}")
            return self

    def __init__(self, settings: Settings, transport: Transport) -> None:
        if not find_spec("pypylon"):
            raise InputError("the genicam driver needs counterd's genicam extra (pip install '.[genicam]')")
        self._settings = settings
        self._stopping = threading.Event()
        self._room = threading.Semaphore(MOST_UNREAD)
        self.camera: Any = None
        self.belt_tick: Callable[[], int] = lambda: 0

    async def run(self, deliver: Deliver) -> None:
        loop = asyncio.get_running_loop()
        events: asyncio.Queue[Event] = asyncio.Queue()

        def post(event: Event) -> None:
            # A block for which there is no room is lost, and the gap rejects its note.
            if not isinstance(event, LineBlock) or self._room.acquire(blocking=False):
                loop.call_soon_threadsafe(events.put_nowait, event)

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(asyncio.to_thread(self._keep_grabbing, post))
            try:
                while True:
                    deliver(event := await events.get())
                    if isinstance(event, LineBlock):
                        self._room.release()
            finally:
                self._stopping.set()

    def _keep_grabbing(self, post: Deliver) -> None:
        from pypylon import genicam

        while not self._stopping.is_set():
            try:
                self._grab(post)
            except (genicam.GenericException, CameraError, ValueError) as error:
                post(Disconnected("sensor", _reason(error)))
                self._stopping.wait(RETRY_S)
            finally:
                if self.camera:
                    self.camera.DestroyDevice()
                    self.camera = None

    def _grab(self, post: Deliver) -> None:
        from pypylon import pylon

        settings, wanted = self._settings, pylon.DeviceInfo()
        if settings.serial_number:
            wanted.SetSerialNumber(settings.serial_number)
        if settings.interface:
            wanted.SetDeviceClass(settings.interface)
        self.camera = camera = pylon.InstantCamera(pylon.TlFactory.GetInstance().CreateFirstDevice(wanted))
        camera.Open()
        _configure(camera, settings)
        rows, lights = settings.block_lines, len(settings.bank.kinds)
        stream = StreamInfo(
            sensor=settings.model,
            simulated=camera.GetDeviceInfo().GetDeviceClass() == "BaslerCamEmu",
            banks=(settings.bank,),
            ticks_per_mm=settings.ticks_per_mm,
        )
        post(StreamStarted(stream, None))
        post(Connected("sensor"))
        line_ticks = settings.bank.line_mm * stream.ticks_per_mm
        steps = np.arange(rows * lights).reshape(rows, lights) / lights
        first_tick, blocks, last_id = self.belt_tick(), 0, None
        camera.MaxNumBuffer.SetValue(MOST_UNREAD)
        camera.StartGrabbing(pylon.GrabStrategy_OneByOne)
        while not self._stopping.is_set():
            result = camera.RetrieveResult(100, pylon.TimeoutHandling_Return)
            if not result.IsValid():
                if camera.IsCameraDeviceRemoved():
                    raise CameraError("the camera was unplugged")
                # The belt is at rest. Lines will go on from the board's position, less those of a block begun.
                passed = (self.belt_tick() - first_tick) / line_ticks - blocks * rows
                if not blocks or not -1 <= passed <= rows + 1:
                    first_tick, blocks = self.belt_tick(), 0
                continue
            with result:
                if result.GrabSucceeded():
                    # Frames that never reached us leave a hole in the camera's own numbering.
                    if last_id is not None and 1 < result.BlockID - last_id < 1000:
                        blocks += result.BlockID - last_id - 1
                    ticks = (first_tick + (blocks * rows + steps) * line_ticks).astype(np.int64)
                    post(LineBlock(result.GetArray().reshape(rows, lights, settings.width), ticks))
                    last_id = result.BlockID
                elif last_id is not None:
                    last_id += 1
                blocks += 1


def _configure(camera: Any, settings: GenicamSensor.Settings) -> None:
    from pypylon import genicam

    def set_frame() -> None:
        for name, value in settings.frame.items():
            _apply(camera, name, value)

    # First, as the range of an offset depends on the size.
    set_frame()
    for name, value in settings.features.items():
        _apply(camera, name, value)
        if _kind(camera, name) == genicam.intfICommand:
            set_frame()  # a user set brings its own format and size
    for name, needed in settings.frame.items():
        if (found := camera.GetNodeMap().GetNode(name).GetValue()) != needed:
            raise CameraError(f"the features leave the camera's {name} at {found}, but {_frame_rule(settings)}")


def _frame_rule(settings: GenicamSensor.Settings) -> str:
    return (
        "the driver decodes only {PixelFormat} with a Width of {Width} (width) "
        "and a Height of {Height} (block_lines times channels)"
    ).format_map(settings.frame)


def _kind(camera: Any, name: str) -> int:
    from pypylon import genicam

    try:
        return camera.GetNodeMap().GetNode(name).GetNode().GetPrincipalInterfaceType()
    except genicam.GenericException:
        raise CameraError(f"the camera has no feature {name}") from None


def _apply(camera: Any, name: str, value: Value) -> None:
    from pypylon import genicam

    kind = _kind(camera, name)
    feature = camera.GetNodeMap().GetNode(name)
    refusal = f"the camera refuses {name}: {value!r}"
    try:
        if wanted := _wanted_instead(feature, kind, value):
            raise CameraError(f"{refusal}. It takes {wanted}")
        if kind == genicam.intfICommand:
            _execute(feature, name)
        else:
            feature.SetValue(value)
    except genicam.GenericException as error:
        raise CameraError(f"{refusal}. {_reason(error)}") from None
    except (TypeError, OverflowError):  # the value has the right type, and so does not fit in pylon's
        raise CameraError(f"{refusal}. It is out of range") from None


def _wanted_instead(feature: Any, kind: int, value: Value) -> str | None:
    """For a value of the wrong type, pylon would only list its C++ prototypes, or take true for 1."""
    from pypylon import genicam

    match kind:
        case genicam.intfICommand:
            fits, wanted = value is True, "true, which executes it"
        case genicam.intfIBoolean:
            fits, wanted = type(value) is bool, "true or false"
        case genicam.intfIInteger:
            fits, wanted = type(value) is int, "a whole number"
        case genicam.intfIFloat:
            fits, wanted = type(value) in (int, float), "a number"
        case genicam.intfIString:
            fits, wanted = type(value) is str, "text, in quotes"
        case genicam.intfIEnumeration:
            fits, wanted = type(value) is str, f"a name, in quotes: {', '.join(feature.GetSymbolics())}"
        case _:
            fits, wanted = False, "no value"
    return None if fits else wanted


def _execute(command: Any, name: str) -> None:
    command.Execute()
    deadline_s = time.monotonic() + COMMAND_PATIENCE_S
    while not command.IsDone():
        if time.monotonic() > deadline_s:
            raise CameraError(f"the camera did not finish {name} in {COMMAND_PATIENCE_S} s")
        time.sleep(0.01)


def _reason(error: Exception) -> str:
    """All of pylon's words, without the place in its source that it adds."""
    return re.sub(r" : \w+Exception thrown .*", "", str(error))
