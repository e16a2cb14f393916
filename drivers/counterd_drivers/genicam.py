"""The `genicam` driver: an industrial line camera, through pypylon.

The encoder triggers each line and the lights take turns, so a line's tick follows from how many came before it.
A buffer that failed still counts, and so shows as a gap in the ticks.
"""

import asyncio
import threading
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, Literal

import numpy as np
from pydantic import Field

from counterd.errors import InputError
from counterd.imaging.lines import LineBlock, StreamInfo
from counterd.machine.interfaces import Connected, Deliver, Disconnected, Event, StreamStarted
from counterd.machine.transport import Transport
from counterd.settings import DriverSettings

RETRY_S = 1
MOST_UNREAD = 64


class GenicamSensor:
    role = "sensor"

    class Settings(DriverSettings):
        model: str = Field(max_length=32)
        serial_number: str | None = None
        interface: str | None = None  # pylon's device class, such as BaslerUsb; others are then not searched
        channels: Literal[1, 3] = 3
        dpi: int = Field(100, ge=50, le=400)
        width: int = Field(792, ge=64, le=4096)
        block_lines: int = Field(64, ge=2, le=1024)
        ticks_per_mm: float = Field(ge=4, le=10_000)
        features: dict[str, bool | int | float | str] = Field({})  # set on the camera, in this order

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
            except (genicam.GenericException, ValueError, TypeError) as error:
                post(Disconnected("sensor", str(error).split(" : ")[0]))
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
        rows, lights = settings.block_lines, settings.channels
        frame = {"PixelFormat": "Mono8", "Width": settings.width, "Height": rows * lights}
        for name, value in (frame | settings.features).items():
            camera.GetNodeMap().GetNode(name).SetValue(value)
        stream = StreamInfo(
            sensor=settings.model,
            simulated=camera.GetDeviceInfo().GetDeviceClass() == "BaslerCamEmu",
            **settings.model_dump(include={"channels", "dpi", "width", "ticks_per_mm"}),
        )
        post(StreamStarted(stream, None))
        post(Connected("sensor"))
        line_ticks = stream.pixel_mm * stream.ticks_per_mm
        steps = np.arange(rows * lights).reshape(rows, lights) / lights
        first_tick, blocks, last_id = self.belt_tick(), 0, None
        camera.MaxNumBuffer.SetValue(MOST_UNREAD)
        camera.StartGrabbing(pylon.GrabStrategy_OneByOne)
        while not self._stopping.is_set():
            result = camera.RetrieveResult(100, pylon.TimeoutHandling_Return)
            if not result.IsValid():
                if camera.IsCameraDeviceRemoved():
                    raise ValueError("the camera was unplugged")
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
