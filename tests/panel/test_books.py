"""Whether the banners and dialogs lead an operator to the right total."""

import signal

from playwright.sync_api import expect

from counterd.panel.users import User, Users
from tests.support.browser import PASSWORD, accessible, confirm, log_in, machine, press

FEW = {"distinct_notes": 1}


def test_the_banners_lead_through_a_power_cut(page, tmp_path):
    Users(users={"sam": User.create("supervisor", PASSWORD)}).write(tmp_path / "state")
    banner = page.locator("#notice")
    with machine(tmp_path, simulation=FEW) as rig:
        rig.do("bundle 10 front 60")
        rig.start()
        rig.call("start")
        rig.until(lambda status: status["counted"] > 3)
        rig.stop(signal.SIGKILL)
        rig.start()
        log_in(page, rig, "sam")
        expect(banner).to_contain_text("Leave the notes in stacker for now")
        accessible(page)
        press(page, "Done, clear it")
        expect(banner).to_contain_text("take the uncounted notes out of the hopper")
        miscount = rig.stacked_value() - int(rig.call("status")["totals"]["XTS"])
        rig.do("aside")
        press(page, "Recount")
        expect(banner).to_contain_text("Put in the hopper the notes that were in")
        accessible(page)
        rig.do("refeed stackers")
        expect(banner).to_contain_text("Press Start")
        press(page, "Start")
        expect(banner).to_contain_text("Counted before")
        while rig.at_rest()["pockets"][1]["pieces"]:
            rig.do("refeed rejects")
            rig.run_hopper()
        press(page, "Finish recount")
        expect(banner).to_contain_text("If you kept notes aside")
        if miscount:
            expect(banner).to_contain_text(f"differs by +{miscount} XTS")
            press(page, "Settle")
            page.get_by_label("Comment").fill("They landed unseen")
            accessible(page)
            confirm(page, "Settle")
        rig.do("refeed aside")
        while rig.run_hopper()["pockets"][1]["pieces"]:
            rig.do("refeed rejects")
        expect(page.locator("#total")).to_have_text("600 XTS")


def test_the_dialogs_catch_an_operators_mistakes(page, tmp_path):
    Users(users={"olga": User.create("operator", PASSWORD)}).write(tmp_path / "state")
    total, dialog = page.locator("#total"), page.locator("dialog[open]").last
    with machine(tmp_path, simulation=FEW) as rig:
        rig.start()
        rig.call("open", reference="A")
        log_in(page, rig, "olga")

        page.route("**/commands/manual", lambda route: (route.fetch(), route.abort()), times=1)
        press(page, "More")
        press(page, "Key in a note")
        dialog.get_by_label("Value", exact=True).select_option("50 XTS")
        press(page, "Add")
        expect(dialog).to_contain_text("it will be done only once")
        confirm(page, "Add")
        expect(page.locator("#toast")).to_contain_text("had done that already")
        expect(total).to_have_text("50 XTS")
        press(page, "More")
        press(page, "Void an entry")
        accessible(page)
        press(page, "Void 1 ×")  # noqa: RUF001
        expect(total).to_have_text("0 XTS")
        confirm(page, "Done")

        press(page, "Mode")
        dialog.get_by_label("Mode", exact=True).select_option("single")
        page.get_by_label("or at amount").fill("0.5")
        press(page, "Apply")
        expect(dialog).to_contain_text("No notes counted in this mode add up")
        assert rig.call("status")["setup"]["mode"] == "mixed"
        page.get_by_label("or at amount").fill("")
        confirm(page, "Apply")
        rig.do("bundle 20 front 3")
        while rig.run_hopper()["pockets"][1]["pieces"]:
            rig.do("refeed rejects")
        expect(page.locator("#mode")).to_contain_text("Only 20 XTS")

        rig.call("mode", name="face")
        rig.do("refeed stackers")
        expect(page.locator("#notice")).to_contain_text("Same notes?")
        accessible(page)
        press(page, "The same notes")
        press(page, "Finish second pass")
        expect(page.locator("#notice")).to_contain_text("Take the notes out")
        expect(total).to_have_text("60 XTS")
        rig.do("empty")

        press(page, "More")
        press(page, "Recount the whole batch")
        confirm(page, "Begin recount")
        press(page, "Finish recount")
        expect(dialog).to_contain_text("The recount is short")
        accessible(page)
        confirm(page, "Finish short")
        expect(page.locator("#notice")).to_contain_text("differs by -60 XTS")

        press(page, "Deposit")
        page.get_by_label("Reference").fill("B")
        press(page, "Save")
        expect(dialog).to_contain_text("Is this another customer?")
        confirm(page, "Close it and begin another")
        expect(page.locator("#batch")).to_contain_text("Batch 2 · B")
        expect(page.locator("#facts")).to_contain_text("Batch 1 unsettled -60 XTS")
