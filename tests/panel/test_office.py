"""The office's demo in Chromium, worked as a manager would work it."""

import re
import signal
import subprocess

from playwright.sync_api import expect

from counterd.rig.processes import COUNTERD, wait_for
from tests.support.browser import accessible, answers, confirm, press


def test_a_day_of_twenty_deposits_on_two_machines_with_a_dispute_and_its_close(page, tmp_path):
    command = [*COUNTERD, "office", "demo", "--no-browser", "--port", "0", "--state", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            office, *panels = (re.search(r"http\S+", demo.stdout.readline())[0] for _ in range(3))
            wait_for(lambda: all(map(answers, (office, *panels))), 180, "the demo")
            work(page, office, panels, tmp_path)
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0
    assert not any(map(answers, panels))


def work(page, office, panels, tmp_path):
    for panel in panels:
        wait_for(lambda: is_done(page.request.get(f"{panel}api/status").json()), 240, "the deposits", 0.5)  # noqa: B023
        page.goto(panel)
        press(page, "Close batch")
        confirm(page, "Close batch")
        confirm(page, "Done")
    own = [page.request.get(f"{panel}api/days/today").json() for panel in panels]
    assert [len(day["deposits"]) for day in own] == [20, 20]
    disputed = own[1]["deposits"][12]
    assert disputed["difference"] == {"XTS": "-50"}
    (forgery,) = page.request.get(f"{panels[1]}api/records?batch={disputed['batch']}&reason=suspect").json()
    trace(page, f"{panels[1]}#deposits", disputed["reference"], forgery["serial"])
    page.goto(f"{panels[1]}#deposits")
    press(page, "Close the day")
    confirm(page, "Close the day")
    expect(page.locator("#day-state")).to_contain_text("Closed at")

    trace(page, office, disputed["reference"], forgery["serial"])
    press(page, "Confirm")
    expect(page.get_by_role("link", name="Suspects (1)")).to_be_visible()
    page.goto(office)
    expect(page.locator(".sum")).to_have_text(f"{sum(int(day['figures']['totals']['XTS']) for day in own):,} XTS")
    accessible(page)

    page.get_by_role("link", name="Machines").click()
    press(page, "Watch list")
    (tmp_path / "police.csv").write_text("Serial;Reason\nAB1234567;Robbery\n")
    page.get_by_label("A CSV file").set_input_files(tmp_path / "police.csv")
    confirm(page, "Publish")
    expect(page.get_by_role("group", name="Published")).to_contain_text("Taken by sorter-1, sorter-2")
    accessible(page)

    page.get_by_role("link", name="Day", exact=True).click()
    press(page, "Close the day")
    confirm(page, "Close the day")
    expect(page.get_by_text("✓ Closed")).to_have_count(2)
    assert [page.request.get(f"{panel}api/days/today").json()["day_state"] for panel in panels] == ["closed"] * 2


def trace(page, start, reference, serial):
    """A customer says that the deposit was 50 more. It held a forged 50."""
    page.goto(start)
    find(page, reference.lower())
    page.get_by_role("group", name="What was found").get_by_role("link", name=reference).first.click()
    expect(page.get_by_role("group", name="Receipt", exact=True)).to_contain_text("-50 XTS")
    expect(page.get_by_role("link", name=serial)).to_contain_text("Suspect 50 XTS")
    page.goto(start)
    find(page, serial)
    page.get_by_role("list", name="Notes found").get_by_role("link").click()
    expect(page.get_by_role("group", name="The note")).to_contain_text(reference)


def is_done(status):
    return status.get("batch") == 20 and status["state"] == "idle"


def find(page, text):
    page.get_by_label("Find a deposit").fill(text)
    page.keyboard.press("Enter")
