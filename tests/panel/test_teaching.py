"""The Teach page, in Chromium, and the demo's part in it."""

import signal
import subprocess
from contextlib import contextmanager

import httpx
import numpy as np
from PIL import Image
from playwright.sync_api import expect

from counterd.panel.lessons import Lesson
from counterd.panel.users import User, Users
from counterd.rig.processes import COUNTERD, wait_for
from counterd.verdict.labels import read_labels
from counterd.verdict.pack import load_pack
from tests.support.browser import PASSWORD, accessible, confirm, log_in, machine, press
from tests.support.helpers import counterd


def name_as(page, value, face, *, upside_down=False):
    dialog = page.locator("dialog[open]")
    dialog.get_by_label("Value").fill(value)
    dialog.get_by_label("Currency").fill("xts")
    dialog.get_by_label("Face").select_option(face)
    if upside_down:
        dialog.get_by_label("Upside down: turn it").check()
    confirm(page, "Save")


def as_the_owner_sees(folder, group, judge):
    """Its value and direction, read off the picture by the shipped pack."""
    lesson = Lesson(folder)
    picture = lesson.picture(lesson.heap(str(group)).notes[0], group).convert("L").resize((120, 60), Image.BOX)
    reading = judge.pack.network.read(np.asarray(picture)[None])
    return str(judge.pack.manifest.designs[reading.design].value), "ABCD"[reading.direction]


def test_a_new_owners_way_from_an_empty_state(page, tmp_path, judge):
    with machine(tmp_path, pack="state/packs/my-notes.pack") as rig:
        rig.start()
        page.goto(f"http://127.0.0.1:{rig.settings['panel']['port']}/")
        expect(page.get_by_text("counterd user add")).to_be_visible()
        counterd("user", "add", "sam", "--role", "supervisor", "--config", rig.config, input=PASSWORD)
        log_in(page, rig, "sam")
        expect(page.locator("#notice")).to_contain_text("Teach page")
        page.get_by_role("link", name="Teach").press("Enter")
        press(page, "Calibrate")
        confirm(page, "The path is clear")
        confirm(page, "The card is in")
        expect(page.locator("#calibration")).to_contain_text("Calibration saved")
        page.get_by_label("Pack name").fill("shop")

        rig.do("pile 60 5 50", "bundle 200 back 2")
        # A gap in the status must not take the focus off the key, or the press would go nowhere.
        expect(feed := page.get_by_role("button", name="Feed the pile")).to_be_enabled()
        feed.focus()
        rig.daemon.send_signal(signal.SIGSTOP)
        expect(page.locator("#offline")).to_be_visible()
        rig.daemon.send_signal(signal.SIGCONT)
        expect(page.locator("#offline")).to_be_hidden()
        expect(feed).to_be_focused()
        page.keyboard.press("Enter")
        expect(page.locator("#groups .unnamed")).to_have_count(5)
        expect(page.get_by_role("button", name="Teach this pack")).to_be_disabled()
        accessible(page)
        press(page, "Remove: Group 5")
        confirm(page, "Remove")
        press(page, "Name: Group 1")
        for group in (1, 2, 3, 4):
            expect(page.locator("dialog[open] h2")).to_contain_text(f"Group {group}")
            value, direction = as_the_owner_sees(rig.state / "teaching" / "shop", group, judge)
            name_as(page, value, "front" if direction in "AB" else "back", upside_down=direction in "BD")

        press(page, "Teach this pack")
        expect(page.get_by_role("button", name="Feed the pile")).to_be_disabled()
        page.reload()
        expect(page.locator("#teaching")).to_contain_text("Scorecard", timeout=600_000)
        expect(page.get_by_role("button", name="Use this pack")).to_be_in_viewport()
        expect(page.locator("#packs li").last).to_contain_text("shop · your own · authenticates5 XTS, 50 XTS")
        accessible(page)
        press(page, "Use this pack")
        expect(page.locator("#batch")).to_contain_text("shop")
        rig.do("empty", "bundle 50 front 6", "forge inkjet")
        press(page, "Start")
        wait_for(lambda: len(rig.truth()) == 69)
        status = rig.at_rest()
        assert status["authenticated"]
        assert status["counted"] >= 5
        assert status["rejected"] == 7 - status["counted"]
        assert status["totals"] == {"XTS": str(rig.stacked_value())}
        assert {note["kind"] for note in rig.truth("stacker")} == {"genuine"}
        assert {note["direction"] for note in rig.records("note") if note.get("counted")} == {"A"}
        rig.stop()
        rig.start()
        assert (status := rig.call("status"))["pack"]["name"] == "shop"
        assert not status["faults"]


def test_a_mistyped_capture_is_renamed_and_removed_and_a_failed_teaching_offers_no_pack(page, tmp_path, xts):
    Users(users={"sam": User.create("supervisor", PASSWORD)}).write(tmp_path / "state")
    with machine(tmp_path, authenticate=False, simulation={"distinct_notes": 1}) as rig:
        rig.start()
        log_in(page, rig, "sam")
        page.get_by_role("link", name="Teach").press("Enter")
        expect(page.locator("#unchecked")).to_contain_text("the configuration says authenticate: false")
        page.get_by_label("Pack name").fill("eur")
        expect(page.locator("#name-note")).to_contain_text("yours will be called eur-own")
        page.get_by_text("Feed counterfeits, or one design").click()
        page.get_by_label("Value", exact=True).fill("0,50")
        page.get_by_label("Currency", exact=True).fill("xts")
        page.get_by_label("Face", exact=True).select_option("front")
        rig.do("bundle 5 front 4")
        page.get_by_role("button", name="Feed and capture").dblclick()
        expect(page.locator("#groups")).to_contain_text("0.50 XTS front · 4 notes")
        expect(page.locator("#captured")).to_contain_text("Saved 4 notes")
        assert [record["value"] for record in rig.records("capture")] == ["0.50"]

        press(page, "Rename: 0.50 XTS front")
        name_as(page, "5", "front")
        press(page, "Notes: 5 XTS front")
        press(page, "Remove this note")
        expect(page.locator("#groups")).to_contain_text("5 XTS front · 3 notes")
        accessible(page)
        confirm(page, "Done")
        folder = rig.state / "teaching" / "eur"
        assert [label.side_name for label in read_labels(folder)] == ["5 XTS front"] * 3
        assert len(list((folder / "removed").iterdir())) == 3

        (rig.state / "packs").mkdir()
        (rig.state / "packs" / "eur-own.pack").write_bytes(xts.content)
        page.reload()
        expect(page.get_by_role("button", name="Use this pack")).to_be_enabled()
        press(page, "Teach this pack")
        expect(page.locator("#teaching")).to_contain_text("Not taught. Too little data")
        expect(page.get_by_role("button", name="Use this pack")).to_be_disabled()
        press(page, "Delete the captured notes")
        confirm(page, "Delete")
        expect(page.locator("#sorting")).to_contain_text("No notes yet")
        assert not folder.exists()


@contextmanager
def demo_panel(tmp_path):
    (tmp_path / "demo.yaml").write_text("simulation: {distinct_notes: 2, forgeries: 0, misfeeds: 0}")
    options = ["--no-browser", "--port", "0", "--config", tmp_path / "demo.yaml", "--state", tmp_path / "state"]
    with subprocess.Popen([*COUNTERD, "demo", *options], stdout=subprocess.PIPE, text=True) as demo:
        try:
            with httpx.Client(base_url=f"{demo.stdout.readline().split()[-1]}api/", timeout=60) as client:
                wait_for(lambda: client.get("status").is_success)
                yield client
        finally:
            demo.terminate()
            demo.communicate()


def test_the_demo_empties_its_hopper_and_remembers_the_chosen_pack(tmp_path):
    with demo_panel(tmp_path) as panel:
        wait_for(lambda: panel.get("status").json()["counted"])
        panel.post("demo/do", json={"action": "aside"})
        wait_for(lambda: (status := panel.get("status").json())["state"] == "idle" and not status["hopper"])
        panel.post("commands/close", json={"force": True}).raise_for_status()
        panel.post("commands/pack", json={"name": "USD"}).raise_for_status()
    with demo_panel(tmp_path) as panel:
        status = panel.get("status").json()
        assert (status["pack"]["name"], status["open"]) == ("USD", False)
        assert "without infrared" in status["pack"]["unchecked_because"]


def test_captured_notes_are_added_to_a_copy_of_a_shipped_pack(tmp_path):
    label = ["--currency", "XTS", "--value", 5, "--face", "front", "--notes", 22, "--seed", 1]
    counterd("capture", tmp_path / "state" / "teaching" / "more", *label)
    with demo_panel(tmp_path) as panel:
        assert panel.post("teaching/more", json={"extend": "GBP"}).status_code == 409
        panel.post("teaching/more", json={"extend": "KRW"}).raise_for_status()
        wait_for(lambda: not panel.get("teaching/more").json()["running"], 200)
        assert panel.get("teaching/more").json()["scorecard"]["rates"]["counted right"]["count"] == 4
    designs = load_pack(tmp_path / "state" / "packs" / "more.pack").manifest.designs
    assert [design.money for design in designs] == ["1000 KRW", "5000 KRW", "10000 KRW", "50000 KRW", "5 XTS"]
