"""An SSP host made of the vendor's own C library, from eSSP6. It busy-waits and keeps globals, so it gets a process.

It prints a line for each credit, and the device's counter once standard input closes. With `turns`, it serves customers
instead: `enable` on standard input begins a turn, and `drain` or `leave` ends it, by polling on until E8 or not at all.
"""

import ctypes
import json
import select
import sys
import time

from eSSP import eSSP

OK, CREDIT, DISABLED = 0xF0, 0xEE, 0xE8
TIMEOUT_AT, ENCRYPTED_AT, REQUEST_AT = 24, 35, 36  # offsets in the library's SSP_COMMAND


def main(port: str, kind: str, timeout_ms: int) -> None:
    encrypted = kind != "clear"
    library, types = eSSP.essp, sys.modules["eSSP.eSSP"]
    library.ssp_init.restype = ctypes.c_void_p
    library.ssp_get_response_data.restype = ctypes.c_void_p
    address = library.ssp_init(port.encode(), b"0", 0)
    handle, setup, poll = ctypes.c_void_p(address), types.Ssp6SetupRequestData(), types.SspPollData6()
    ctypes.c_ulong.from_address(address + TIMEOUT_AT).value = timeout_ms

    def begin() -> None:
        steps = [
            lambda: library.ssp6_sync(handle),
            *[lambda: library.ssp6_setup_encryption(handle, ctypes.c_ulonglong(0x0123456701234567))] * encrypted,
            lambda: library.ssp6_host_protocol(handle, 6),
            lambda: library.ssp6_setup_request(handle, ctypes.byref(setup)),
            lambda: library.ssp6_set_inhibits(handle, 255, 255),
        ]
        if kind != "turns":
            steps.append(lambda: library.ssp6_enable(handle))
        while True:
            ctypes.c_ubyte.from_address(address + ENCRYPTED_AT).value = 0
            if all(step() == OK for step in steps):
                print(json.dumps({"begun": True}), flush=True)
                return

    def poll_once(credits: list[int]) -> bool:
        """Whether the device said that it is disabled."""
        time.sleep(0.1)
        events = poll.events[: poll.event_count] if library.ssp6_poll(handle, ctypes.byref(poll)) == OK else []
        credits += [setup.ChannelData[event.data1 - 1].value for event in events if event.event == CREDIT]
        return any(event.event == DISABLED for event in events)

    begin()
    while kind == "turns":
        if not sys.stdin.buffer.raw.readline():
            return
        library.ssp6_enable(handle)
        got: list[int] = []
        while not select.select([sys.stdin], [], [], 0)[0]:
            poll_once(got)
        draining = sys.stdin.buffer.raw.readline().startswith(b"drain")
        library.ssp6_disable(handle)
        while draining and not poll_once(got):
            pass
        print(json.dumps({"credits": got}), flush=True)

    quiet_polls = 0
    while quiet_polls < 3:
        time.sleep(0.1)
        if library.ssp6_poll(handle, ctypes.byref(poll)) != OK:
            # In clear its next poll repeats the request. Encrypted, its counter has moved on, so it must rekey.
            if encrypted:
                begin()
            continue
        credits = [event.data1 for event in poll.events[: poll.event_count] if event.event == CREDIT]
        for channel in credits:
            print(json.dumps({"credit": setup.ChannelData[channel - 1].value}), flush=True)
        quiet_polls = quiet_polls + 1 if not credits and select.select([sys.stdin], [], [], 0)[0] else 0

    while True:
        ctypes.memmove(address + REQUEST_AT, b"\x01\x58", 2)
        if library.send_ssp_command(handle):
            reply = ctypes.string_at(library.ssp_get_response_data(handle), 6)
            print(json.dumps({"counter": int.from_bytes(reply[2:], "little")}), flush=True)
            return
        if encrypted:
            begin()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
