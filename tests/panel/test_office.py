"""The office's demo in Chromium, worked as a manager would work it."""

import re
import signal
import subprocess

from playwright.sync_api import expect

from counterd.rig.processes import COUNTERD, wait_for
from tests.support.browser import accessible, answers, confirm, press


def test_a_manager_traces_a_dispute_publishes_a_list_and_closes_the_day(page, tmp_path):
    command = [*COUNTERD, "office", "demo", "--no-browser", "--port", "0", "--deposits", "4", "--state", tmp_path]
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
        wait_for(lambda: is_done(page.request.get(f"{panel}api/status").json()), what="the deposits")  # noqa: B023
        assert page.request.post(f"{panel}api/commands/close").ok
    own = [page.request.get(f"{panel}api/days/today").json() for panel in panels]
    page.goto(office)
    expect(page.locator(".sum")).to_have_text(f"{sum(int(day['figures']['totals']['XTS']) for day in own):,} XTS")
    accessible(page)

    disputed = own[1]["deposits"][0]
    find(page, disputed["reference"].lower())
    page.get_by_role("link", name=disputed["reference"]).click()
    expect(page.get_by_role("group", name="Receipt", exact=True)).to_contain_text("sorter-2")
    page.get_by_role("link", name="Office").click()
    serial = next(
        x["serial"] for x in page.request.get(f"{panels[1]}api/records?batch=1&kind=note").json() if x["counted"]
    )
    find(page, serial)
    page.get_by_role("list", name="Notes found").get_by_role("link").click()
    expect(page.get_by_role("group", name="The note")).to_contain_text(disputed["reference"])
    page.get_by_role("link", name="Office").click()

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


def is_done(status):
    return status.get("batch") == 4 and status["state"] == "idle"


def find(page, text):
    page.get_by_label("Find a deposit").fill(text)
    page.keyboard.press("Enter")
