"""A stack of deposits on the Count page, from the office's table to its close."""

import pypdfium2
from playwright.sync_api import expect

from counterd.panel.users import User, Users
from tests.support.browser import PASSWORD, accessible, confirm, log_in, machine, press

TABLE = "Monday\nBag;Amount\n<b>A</b>;30,00\nB;25\nC;5\n" + "".join(f"Later {n};1\n" for n in range(300))


def test_a_stack_is_prepared_fed_and_closed(page, tmp_path):
    Users(users={"olga": User.create("operator", PASSWORD)}).write(tmp_path / "state")
    (tmp_path / "doubtful.csv").write_text("Bag;Amount\nA;1.500\n")
    (tmp_path / "monday.csv").write_text(TABLE)
    dialog = page.locator("dialog[open]").last
    with machine(tmp_path, simulation={"distinct_notes": 1}) as rig:
        rig.start()
        log_in(page, rig, "olga")
        expect(page.locator("#state")).to_contain_text("Ready")
        press(page, "More")
        press(page, "Expected amounts")
        dialog.get_by_label("A CSV file").set_input_files(tmp_path / "doubtful.csv")
        expect(dialog).to_contain_text("Line 2: '1.500' may mean 1500 or 1.5")
        dialog.get_by_label("A CSV file").set_input_files(tmp_path / "monday.csv")
        expect(dialog).to_contain_text("303 deposits, 360 XTS in all")
        assert not rig.records("expecting")
        accessible(page)
        confirm(page, "Load")
        expect(dialog).to_contain_text("303 deposits still to come")
        press(page, "Make their cards")
        expect(references := dialog.get_by_label("References")).to_have_value(
            "\n".join(row.split(";")[0] for row in TABLE.splitlines()[2:])
        )
        references.fill("<b>A</b>\nB\nC\nLater 0")
        with page.expect_download() as download:
            confirm(page, "Download PDF")
        assert len(pypdfium2.PdfDocument(download.value.path())) == 4
        expect(page.locator("#to-come")).to_have_text("303 to come · next <b>A</b>, 30 XTS")

        rig.do("card <b>A</b>", "notes 10 20", "card-smudged B", "notes 20 5")
        press(page, "Start")
        expect(page.locator("#notice")).to_contain_text("Card not read")
        expect(page.locator("#pockets")).to_contain_text("30 XTS")
        expect(page.locator("#rejects li").last).to_have_text("Header card <b>A</b>")
        accessible(page)
        rig.do(f"put back {rig.at_rest()['advice']['sheets']}")
        press(page, "Type its reference")
        expect(dialog.get_by_label("Amount expected")).to_be_empty()
        dialog.get_by_label("Reference", exact=True).fill("b")
        confirm(page, "Save")

        press(page, "Close batch")
        expect(dialog).to_contain_text("Nothing has been counted")
        rig.run_hopper()
        expect(dialog).to_contain_text("25 XTS in 2 notes")
        confirm(page, "Close batch")
        dialog.get_by_role("link", name="All deposits").press("Enter")
        expect(page.get_by_role("link", name="<b>A</b>")).to_be_visible()
        closed = [(x["totals"], x["expected"]) for x in rig.records("batch_closed")]
        assert closed == [({"XTS": amount}, {"XTS": amount}) for amount in ("30", "25")]

        page.get_by_role("link", name="Count").press("Enter")
        press(page, "Mode")
        dialog.get_by_label("Currency pack").select_option("KRW")
        expect(dialog.get_by_label("Single value").locator("option").last).to_have_text("50,000 KRW")
