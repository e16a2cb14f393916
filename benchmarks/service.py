"""Installs the working tree in a Debian guest under qemu, as docs/service.md says, and tries the unit there.

Needs root on x86-64 with Python 3.11, debootstrap, mke2fs and qemu-system-x86_64. This file also runs in the guest.
"""

import base64
import ctypes
import json
import os
import re
import signal
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import typer

from counterd.host.client import Client
from counterd.rig.truth import Truth

app = typer.Typer(add_completion=False)
ROOT = Path(__file__).parents[1]
PACKAGES = "systemd-sysv,udev,kmod,dbus,procps,python3-venv,linux-image-amd64"
PASSWORD = "a long enough password"
NOTES = 4
PASSED = "The stage passed."
IN_GUEST = "/opt/counterd/bin/python -u /opt/trial/service.py"
TRIAL_UNIT = f"""\
[Unit]
SuccessAction=poweroff
FailureAction=poweroff
[Service]
ExecStart={IN_GUEST} ${{STAGE}}
StandardOutput=file:/dev/ttyS0
Environment=TERM=dumb
"""
CONFIG = """\
machine: trial
simulated: true
state: /var/lib/counterd
sensor: {driver: stream, path: /run/simulator/sensor}
board: {driver: serial, port: /run/simulator/board}
control: {port: /dev/counterd/control}
panel: {printer: {device: /dev/counterd/printer}}
transport: {notes_per_minute: 60}
simulation: {distinct_notes: 8, forgeries: 0, misfeeds: 0}
"""
# The kernel plays one USB device that is a modem and a printer, and has Basler's vendor number.
PLUG_IN = """
modprobe -a dummy_hcd libcomposite
mkdir /sys/kernel/config/usb_gadget/trial && cd /sys/kernel/config/usb_gadget/trial
mkdir strings/0x409 configs/c.1 functions/acm.0 functions/printer.0
echo 0x2676 > idVendor
echo HOST-SERIAL > strings/0x409/serialnumber
echo 10 > functions/printer.0/q_len
ln -s functions/acm.0 functions/printer.0 configs/c.1
echo dummy_udc.0 > UDC
until [ -e /dev/counterd/host -a -e /dev/counterd/printer -a -e /dev/counterd/control ]; do
    for device in /sys/bus/usb/devices/*/authorized; do echo 1 > $device; done
    sleep 1
done
"""


def shell(script: str, **options: Any) -> str:
    return subprocess.run(["bash", "-ec", script], check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@app.command()
def run(folder: Path) -> None:
    """Build the guest in FOLDER, which keeps Debian and the wheels for the next time, and boot it twice."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "root" / "vmlinuz").is_symlink():
        shell(f"debootstrap --variant=minbase --include={PACKAGES} bookworm root", cwd=folder)
    shell(
        f"""
        rm -rf source disk.img wheels/counterd-* && mkdir -p source root/opt/trial
        git -C '{ROOT}' ls-files -z | tar -c -C '{ROOT}' --null -T - | tar -x -C source
        '{sys.executable}' -m pip wheel -q -w wheels -f wheels './source[genicam]'
        cp -r wheels source/docs/service.md '{__file__}' root/opt/trial
        chroot root /usr/bin/python3 -m venv /opt/counterd
        pip='chroot root /opt/counterd/bin/pip -q --isolated'
        $pip uninstall -y counterd
        $pip install --no-index -f /opt/trial/wheels 'counterd[genicam]'
        rm -r root/opt/trial/wheels
        echo '{TRIAL_UNIT}' > root/etc/systemd/system/trial.service
        mke2fs -q -t ext4 -d root disk.img 4G
        """,
        cwd=folder,
    )
    for stage in ("install", "serve"):
        if not boot(folder, stage):
            raise typer.Exit(1)


def boot(folder: Path, stage: str) -> bool:
    kernel = "root=/dev/vda rw console=ttyS0 quiet systemd.show_status=0 systemd.mask=serial-getty@ttyS0.service"
    kernel += f" usbcore.authorized_default=0 systemd.wants=trial.service systemd.setenv=STAGE={stage}"
    # With -icount the guest's clock follows its instructions, so the unit's own time limits can stay.
    # The second UART is wired to the USB adapter, and the third to nothing.
    command = """timeout 1800 qemu-system-x86_64 -nodefaults -display none -no-reboot -cpu Nehalem -smp 1 -m 2G
        -icount shift=0 -kernel root/vmlinuz -initrd root/initrd.img -drive file=disk.img,format=raw,if=virtio
        -chardev socket,id=near,path=wire,server=on,wait=off -chardev socket,id=far,path=wire
        -serial stdio -serial chardev:near -serial null
        -device qemu-xhci -device usb-serial,chardev=far,serial=CONTROL-SERIAL,always-plugged=on -append"""
    lines = []
    with subprocess.Popen(
        [*command.split(), kernel], cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, errors="replace"
    ) as guest:
        for line in guest.stdout or ():
            print(line, end="", flush=True)
            lines.append(line.strip())
    return PASSED in lines


def unit(name: str) -> str:
    return shell(f"systemctl show counterd --value -p {name}").strip()


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        sys.exit(f"WRONG {what}: {found!r}, and not {wanted!r}")
    print(f"ok    {what}: {found}")


def wait_for(what: str, condition: Callable[[], object]) -> None:
    deadline_s = time.monotonic() + 90
    while time.monotonic() < deadline_s:
        with suppress(OSError):
            if condition():
                print(f"ok    {what}")
                return
        time.sleep(1)
    sys.exit(f"WRONG {what}: it did not happen")


@contextmanager
def stage_with_simulator() -> Iterator[tuple[Callable[[str], None], Truth]]:
    shell("install -d -o counterd /run/simulator")
    command = "/opt/counterd/bin/counterd simulate --config /etc/counterd/machine.yaml --truth truth --notes 0"
    as_service: dict[str, Any] = {"cwd": "/run/simulator", "user": "counterd", "group": "counterd"}
    simulator = subprocess.Popen(command.split(), stdin=subprocess.PIPE, bufsize=1, text=True, **as_service)
    try:
        wait_for("the simulator is up", Path("/run/simulator/sensor").exists)
        yield lambda line: print(line, file=simulator.stdin), Truth(Path("/run/simulator/truth"), ["stacker"])
        print(PASSED)
    except BaseException:
        print(shell("journalctl -b -u counterd -o cat -n 60"))
        raise
    finally:
        simulator.kill()


@app.command(hidden=True)
def install() -> None:
    _, place_files, start = re.findall(r"```sh\n(.*?)```", Path("/opt/trial/service.md").read_text(), re.DOTALL)
    shell(place_files)
    Path("/etc/counterd/machine.yaml").write_text(CONFIG)
    shell("sed -i '/ttyAMA0/{s/^# //;s/ttyAMA0/ttyS2/}' /etc/udev/rules.d/70-counterd.rules")
    # systemctl reload then runs the probe under all of the unit's limits.
    (drop_ins := Path("/etc/systemd/system/counterd.service.d")).mkdir()
    (drop_ins / "probe.conf").write_text(f"[Service]\nExecReload={IN_GUEST} probe\n")
    shell("udevadm control --reload" + PLUG_IN, timeout=90)
    with stage_with_simulator():
        print(shell(start, input=PASSWORD + "\n"))
        expect(f"installed under {shell('systemctl --version').splitlines()[0]}", unit("SubState"), "running")


@app.command(hidden=True)
def probe() -> None:
    def opens(path: Path) -> str:
        try:
            os.close(os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY))
        except OSError as error:
            return str(error.strerror)
        return "opens"

    (camera,) = (x.parent for x in Path("/sys/bus/usb/devices").glob("*/idVendor") if x.read_text() == "2676\n")
    bus, number = (int((camera / name).read_text()) for name in ("busnum", "devnum"))
    paths = {name: Path("/dev/counterd", name) for name in ("host", "board", "printer")}
    paths |= {"camera": Path(f"/dev/bus/usb/{bus:03}/{number:03}"), "fuse": Path("/dev/fuse")}
    found: dict[str, object] = {name: opens(path) for name, path in paths.items()}
    (libusb,) = Path(find_spec("pypylon").origin).parent.glob("pylon-libusb*")
    found["libusb_init"] = ctypes.CDLL(str(libusb)).libusb_init(None)
    Path("/run/counterd/probe.json").write_text(json.dumps(found))


def panel(path: str, method: str = "GET") -> dict[str, Any]:
    login = {"Authorization": "Basic " + base64.b64encode(f"anna:{PASSWORD}".encode()).decode()}
    request = urllib.request.Request(f"http://127.0.0.1:8460/api/{path}", headers=login, method=method)
    with urllib.request.urlopen(request, timeout=60) as reply:
        return json.load(reply)


def start_feed(machine: Client, hands: Callable[[str], None], notes: int) -> None:
    wait_for("the control port answers on ttyUSB, with no fault", lambda: not machine.call("status")["faults"])
    hands("empty")
    hands(f"load {notes}")
    wait_for("the hopper is loaded", lambda: machine.call("status")["hopper"])
    machine.call("start")


def count(machine: Client, hands: Callable[[str], None], truth: Truth) -> None:
    start_feed(machine, hands, NOTES)
    wait_for("the feed ends", lambda: machine.call("status")["state"] != "feeding")
    status = machine.call("close")
    expect("notes counted", status["counted"], NOTES)
    expect("their total is the stacker's", Decimal(status["totals"]["XTS"]), truth.end_deposit())
    wait_for("the panel shows that total", lambda: panel("status")["totals"] == status["totals"])


@app.command(hidden=True)
def serve() -> None:
    wait_for("ready at boot, with no device plugged in", lambda: unit("SubState") == "running")
    with stage_with_simulator() as (hands, truth), Client("/dev/ttyS1") as machine:
        shell(PLUG_IN, timeout=90)
        shell("systemctl reload counterd")
        wanted = dict.fromkeys(("host", "board", "printer", "camera"), "opens")
        wanted |= {"fuse": "Operation not permitted", "libusb_init": 0}
        expect("inside the unit", json.loads(Path("/run/counterd/probe.json").read_text()), wanted)
        count(machine, hands, truth)

        with subprocess.Popen(["timeout", "60", "grep", "-aqm1", "Total", "/dev/g_printer0"]) as paper:
            panel(f"receipts/{panel('status')['batch']}", "POST")
        expect("the printer got a receipt", paper.returncode == 0, True)

        daemon = int(unit("MainPID"))
        victim = Path("/proc", shell(f"pgrep -P {daemon}").strip())
        (victim / "oom_score_adj").write_text("1000")
        Path("/proc/sysrq-trigger").write_text("f")
        wait_for("the panel is back after an out-of-memory kill", lambda: not victim.exists() and panel("status"))
        expect("the daemon lived through that", int(unit("MainPID")), daemon)

        os.kill(daemon, signal.SIGSTOP)
        wait_for("restarted after SIGSTOP", lambda: unit("NRestarts") == "1" and unit("SubState") == "running")
        journal = shell("journalctl -b -u counterd -o cat")
        expect("by the watchdog", "Failed with result 'watchdog'" in journal, True)
        expect("with a traceback", "Fatal Python error: Aborted" in journal, True)
        count(machine, hands, truth)

        start_feed(machine, hands, 100)
        wait_for("notes are moving", lambda: truth.fed() > 2 * NOTES)
        shell("systemctl stop counterd")
        expect("stopped while feeding", [unit("Result"), unit("ExecMainStatus")], ["success", "0"])
        print(shell("runuser -u counterd -- /opt/counterd/bin/counterd audit verify --state /var/lib/counterd"))
        shell("systemctl start counterd")
        wait_for("started again with no fault", lambda: not machine.call("status")["faults"])
        total = Decimal(machine.call("status")["totals"]["XTS"])
        expect("the stopped batch's total is the stacker's", total, truth.end_deposit())

        shell("echo 'colour: red' >> /etc/counterd/machine.yaml; systemctl restart counterd || sleep 5")
        expect("a wrong configuration stays down", [unit("ActiveState"), unit("ExecMainStatus")], ["failed", "2"])


if __name__ == "__main__":
    app()
