"""The pages, in Chromium, as their users work them."""

import re
import signal
import subprocess

from PIL import Image
from playwright.sync_api import expect

from counterd.machine.transport import Transport
from counterd.money import as_text
from counterd.panel.users import User, Users
from counterd.rig.processes import COUNTERD, wait_for
from counterd.tray.pieces import add_up
from tests.support.browser import PASSWORD, accessible, confirm, log_in, machine, press
from tests.support.logs import sql


def test_the_tray_page_takes_a_photo_and_a_correction_into_the_deposit(page, tmp_path, clear_photo):
    Users(users={"olga": User.create("operator", PASSWORD)}).write(tmp_path / "state")
    (tmp_path / "notes.jpg").write_text("not a photo")
    with machine(tmp_path, simulation={"distinct_notes": 1}) as rig:
        rig.start()
        log_in(page, rig, "olga")
        page.get_by_role("link", name="Tray").press("Enter")
        press(page, "Use the camera")
        press(page, "Take the photo")
        expect(page.get_by_role("img", name="each piece outlined")).to_be_visible()
        page.locator("#tray-file").set_input_files(tmp_path / "notes.jpg")
        expect(page.locator("#tray-words")).to_contain_text("Not a picture")
        page.locator("#tray-file").set_input_files(clear_photo.path)
        expect(page.locator("#tray-items li")).to_have_count(len(clear_photo.pieces))
        expect(page.get_by_role("status").filter(has_text="coins:")).to_be_visible()
        press(page, "Add a piece")
        expect(page.get_by_role("button", name="Add to the deposit")).to_be_disabled()
        page.get_by_label(f"Piece {len(clear_photo.pieces) + 1}", exact=True).select_option("XTS 20 bill")
        accessible(page)
        press(page, "Add to the deposit")
        confirm(page, "Add")
        expect(page.locator("#tray-words")).to_contain_text("Added")
        status = rig.call("status")
        assert status["totals"] == as_text(add_up(clear_photo.pieces)) | {"XTS": "20"}
        assert not status["authenticated"]
        assert {(x["operator"], x["authenticity"]) for x in rig.records("manual")} == {("olga", "unchecked")}


def test_serials_are_corrected_and_unfit_notes_are_shown(page, tmp_path):
    Users(users={"sam": User.create("supervisor", PASSWORD)}).write(tmp_path / "state")
    (tmp_path / "watch.csv").write_text("ZZ0000001")
    transport = Transport(notes_per_minute=200).with_unfit_stacker().model_dump(mode="json")
    simulation, serials = {"distinct_notes": 1, "dpi": 200}, {"watch_list": "watch.csv"}
    with machine(tmp_path, transport=transport, simulation=simulation, serials=serials) as rig:
        rig.do("damage hole 40")
        rig.start()
        log_in(page, rig, "sam")
        rig.call("mode", name="fitness")
        rig.run_hopper()
        expect(page.locator("#facts")).to_contain_text("1 unfit")
        press(page, "More")
        press(page, "Serial numbers")
        page.get_by_label("Only those with a ?").uncheck()
        page.get_by_label("Serial of record").fill("zz 000 0001")
        press(page, "Correct")
        expect(page.locator("dialog")).to_contain_text("It is on the watch list")
        accessible(page)
        confirm(page, "Done")

        page.get_by_role("link", name="Review").press("Enter")
        press(page, "Search")
        page.get_by_label("Serial", exact=True).fill("ZZ0000001")
        press(page, "Find")
        expect(page.get_by_role("list", name="Defects")).to_contain_text(re.compile(r"Hole \d+\.?\d* mm², over 10"))
        page.wait_for_function(
            "() => [...document.querySelectorAll('#detail img')].filter((x) => x.naturalWidth).length === 2"
        )
        accessible(page)
        (note,), (correction,) = rig.records("note"), rig.records("serial_corrected")
        assert (correction["note"], correction["read"], correction["operator"]) == (note["seq"], note["serial"], "sam")

        # From the serial to its deposit, and on to the end of the day.
        rig.call("open", reference="Till 4", expected=str(int(note["value"]) + 5))
        rig.call("close")
        page.get_by_role("link", name="Deposits").press("Enter")
        page.get_by_label("Find a deposit").fill("zz0000001")
        press(page, "Find")
        page.get_by_role("link", name="ZZ0000001").press("Enter")
        page.get_by_label("The note", exact=True).get_by_role("link", name="Till 4").press("Enter")
        expect(page.get_by_label("History")).to_contain_text("to ZZ0000001")
        page.locator("#deposits-way a").press("Enter")
        press(page, "Close the day")
        expect(page.locator("dialog")).to_contain_text("Short-5 XTS")
        confirm(page, "Close and print")
        expect(page.locator("#day-state")).to_contain_text("by sam")
        wait_for(lambda: b"-5 XTS" in (tmp_path / "printer").read_bytes())
        rig.call("manual", value="5")
        expect(page.locator("#day-state")).to_contain_text("Changed since its close")
        expect(page.get_by_text("After the day's close")).to_have_count(1)
        accessible(page)


def test_a_whole_shift_and_its_review(page, tmp_path):
    Users(users={"olga": User.create("operator", PASSWORD), "abe": User.create("auditor", PASSWORD)}).write(
        tmp_path / "state"
    )
    with machine(tmp_path) as rig:
        rig.do("bundle 20 front 12", "forge no_thread", "forge toner")
        rig.start()
        log_in(page, rig, "olga")
        press(page, "Deposit")
        page.get_by_label("Reference").fill("<b>till 4</b>")
        page.get_by_label("Amount expected").fill("250,00")
        confirm(page, "Save")
        press(page, "Mode")
        page.get_by_label("Batch stop at notes").fill("5")
        accessible(page)
        confirm(page, "Apply")
        press(page, "Start")
        expect(page.locator("#notice")).to_contain_text("A strap is complete")
        expect(page.locator("#total")).to_have_text("100 XTS")
        expect(page.locator("#batch")).to_contain_text("<b>till 4</b>")
        expect(page.locator("#rejects li").last).to_contain_text("no. 1 from the bottom")
        expect(page.locator("#rejects li").last).to_contain_text("Do not give it back")
        expect(page.locator("#state")).to_contain_text("Paused")
        accessible(page)

        rig.do("jam", "empty stacker")
        expect(page.locator("#notice")).to_contain_text("take out every note")
        accessible(page)
        press(page, "Done, clear it")
        expect(page.locator("#state")).to_contain_text("Ready")
        press(page, "Mode")
        page.get_by_label("Batch stop at notes").fill("")
        confirm(page, "Apply")
        rig.do("refeed rejects")
        press(page, "Start")
        wait_for(lambda: len(rig.truth("stacker")) >= 11)
        rig.at_rest()
        expect(page.locator("#total")).to_have_text(f"{rig.stacked_value()} XTS")

        # A silent daemon, then a dead one: neither may leave its total on show.
        rig.daemon.send_signal(signal.SIGSTOP)
        expect(page.locator("#total")).to_have_text("—")
        expect(page.locator("#offline")).to_be_visible()
        rig.daemon.send_signal(signal.SIGCONT)
        expect(page.locator("#total")).to_have_text(f"{rig.stacked_value()} XTS")
        expect(page.locator("#state")).to_contain_text("Ready")

        press(page, "Close batch")
        confirm(page, "Close batch")
        expect(page.frame_locator("iframe").locator("tfoot")).to_contain_text(f"{rig.stacked_value()} XTS")
        confirm(page, "Print")
        assert f"{rig.stacked_value()} XTS".encode() in (tmp_path / "printer").read_bytes()
        page.get_by_role("link", name="Deposits").press("Enter")
        expect(page.locator(".day-figures")).to_contain_text(f"Your shift today{rig.stacked_value()} XTS")
        accessible(page)
        page.get_by_role("link", name="<b>till 4</b>").press("Enter")
        expect(page.get_by_label("Receipt", exact=True)).to_contain_text("Suspect notesat least 2, rejected 4 times")
        press(page, "Print receipt")
        expect(page.locator("#toast")).to_contain_text("Receipt sent")
        assert (tmp_path / "printer").read_bytes().count(b"Batch 1") == 2
        accessible(page)
        assert {note["operator"] for note in rig.records("note")} == {"olga"}

        press(page, "Log out")
        expect(page.get_by_label("Password")).to_be_visible()
        log_in(page, rig, "abe")
        expect(page.locator("#verification")).to_contain_text("Log intact")
        expect(page.locator("#unreviewed")).to_have_text("(4)")
        expect(page.locator("#detail")).to_contain_text("the same verdict")
        page.get_by_label("Overlay").select_option("authenticity")
        page.wait_for_function(
            "() => [...document.querySelectorAll('.pictures img')].filter(x => x.naturalWidth).length == 6"
        )
        accessible(page)
        queue = [int(key.get_attribute("data-seq")) for key in page.locator("#found button").all()]
        page.locator("#found button").nth(1).press("Enter")
        for left, decision, seq in ((3, "Confirm", queue[1]), (2, "Overturn", queue[2])):
            expect(page.locator("#detail")).to_contain_text(f"Record {seq} ")
            page.get_by_label("Comment").fill(f"{decision} under the lamp")
            page.get_by_role("button", name=decision).dblclick(delay=100)
            expect(page.locator("#unreviewed")).to_have_text(f"({left})")
        assert [(x["outcome"], x["operator"]) for x in rig.records("review")] == [
            ("confirmed", "abe"),
            ("overturned", "abe"),
        ]
        assert [review["about"] for review in rig.records("review")] == queue[1:3]
        press(page, "Search")
        page.get_by_label("Reason", exact=True).select_option(label="Jam")
        press(page, "Find")
        expect(page.locator("#detail h2")).to_contain_text("Jam")
        accessible(page)
        press(page, "Charts")
        expect(page.locator("#charts")).to_contain_text("Jam")
        accessible(page)
        press(page, "Reports")
        with page.expect_download() as download:
            page.get_by_role("link", name="training folder").press("Enter")
        assert download.value.path().stat().st_size > 100_000
        with page.expect_download() as download:
            page.get_by_role("link", name="Save a checkpoint").press("Enter")
        page.locator("#checkpoint-file").set_input_files(download.value.path())
        expect(page.locator("#verification")).to_contain_text("against abe's kept checkpoint")
        accessible(page)
        sql(rig.state, "UPDATE records SET body = replace(body, 'under the lamp', 'by eye')")
        expect(page.locator("#verification")).to_contain_text("Log FAILED")
        page.get_by_role("link", name="Deposits").first.press("Enter")
        expect(page.locator("#doubt")).to_contain_text("does not match its hash")
        accessible(page)


def test_the_demo_needs_no_login_and_takes_the_users_pictures(page, tmp_path, mint):
    Image.fromarray(mint.note("100", wear=0).visible).save(tmp_path / "mine.jpg")
    (tmp_path / "broken.png").write_text("no picture")
    (tmp_path / "demo.yaml").write_text("simulation: {distinct_notes: 5, forgeries: 0, misfeeds: 0}")
    command = [*COUNTERD, "demo", "--no-browser", "--port", "0", "--rate", "1500", "--config", tmp_path / "demo.yaml"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            page.goto(demo.stdout.readline().split()[-1])
            expect(page.locator("#values")).to_contain_text("XTS")
            for key, outcome in (("Slip in a forgery", "#rejects"), ("Cause a jam", "#notice")):
                expect(page.locator("#state")).to_contain_text("Ready")
                with page.expect_response("**/api/demo/do"):
                    press(page, key)
                press(page, "Start")
                expect(page.locator(outcome)).to_contain_text("⚠")
                accessible(page)
            press(page, "Done, clear it")
            expect(page.locator("#state")).to_contain_text("Ready")
            with page.expect_response("**/api/demo/do"):
                press(page, "Load 100")
            counted = int(page.locator("#facts b").first.inner_text())
            page.locator("#picture-files").set_input_files([tmp_path / "broken.png", tmp_path / "mine.jpg"])
            expect(page.locator("#toast")).to_contain_text("broken.png: Not a picture")
            press(page, "Start")
            expect(page.locator("#facts")).to_contain_text("Not authenticated")
            expect(page.locator("#state")).to_contain_text("Ready")
            expect(page.locator("#facts b").first).to_have_text(str(counted + 1))
        finally:
            demo.terminate()
        assert "not authenticated" in demo.communicate()[0]
