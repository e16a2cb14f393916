"""What the unit and the udev rules must hold. benchmarks/service.py tries them under systemd."""

import re
from fnmatch import fnmatchcase

import pytest

from tests.support.helpers import ROOT


def lines_of(name):
    return [line for line in (ROOT / "systemd" / name).read_text().splitlines() if line and not line.startswith("#")]


def setting(key):
    lines = lines_of("counterd.service")
    return [word for line in lines if line.startswith(f"{key}=") for word in line.partition("=")[2].split()]


def allows(device_class):
    words = setting("DeviceAllow")
    grants = zip(words[::2], words[1::2], strict=True)
    return any(fnmatchcase(f"char-{device_class}", pattern) and access == "rw" for pattern, access in grants)


def test_libusb_may_open_its_netlink_socket():
    assert "AF_NETLINK" in setting("RestrictAddressFamilies")


@pytest.mark.parametrize("device_class", ["ttyUSB", "ttyACM", "ttyS", "ttyAMA", "ttymxc", "pts", "usb", "usb_device"])
def test_serial_ports_printers_and_cameras_are_allowed(device_class):
    assert allows(device_class)


@pytest.mark.parametrize("device_class", ["mem", "misc", "input", "tty"])
def test_other_classes_are_not(device_class):
    assert setting("DevicePolicy") == ["closed"]
    assert not allows(device_class)


@pytest.mark.parametrize("module", ["usbserial", "cdc_acm"])
def test_the_adapters_drivers_are_loaded_before_their_classes_are_looked_up(module):
    assert f"modprobe@{module}.service" in setting("Wants")
    assert f"modprobe@{module}.service" in setting("After")


def test_a_panel_that_runs_out_of_memory_does_not_stop_the_counting():
    assert setting("OOMPolicy") == ["continue"]


def test_the_watchdog_leaves_a_traceback_and_no_core_with_the_key():
    assert "PYTHONFAULTHANDLER=1" in setting("Environment")
    assert setting("LimitCORE") == ["0"]


@pytest.mark.parametrize("match", ['ATTR{idVendor}=="2676"', '"*:ef0500:*"', 'KERNEL=="lp*"'])
def test_cameras_and_printers_are_given_to_the_services_group(match):
    (rule,) = (line for line in lines_of("70-counterd.rules") if match in line)
    (group,) = setting("Group")
    assert f'GROUP="{group}", MODE="0660"' in rule


def test_the_rules_name_every_device_of_the_example_configuration():
    configured = set(re.findall(r"/dev/(counterd/\w+)", (ROOT / "config" / "machine.yaml").read_text()))
    assert configured == set(re.findall(r'SYMLINK\+="(.*?)"', "\n".join(lines_of("70-counterd.rules"))))
