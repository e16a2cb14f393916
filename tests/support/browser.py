"""Chromium, worked as the panel's users work it."""

import shutil

import httpx
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Browser, Playwright, expect

from counterd.panel.listening import free_port
from counterd.rig.processes import wait_for
from tests.support.rig import Rig

PASSWORD = "a long password"


def launch(playwright: Playwright) -> Browser:
    return playwright.chromium.launch(
        executable_path=shutil.which("chromium"),
        args=[
            "--disable-gpu",
            "--disable-quic",
            "--use-fake-device-for-media-stream",
            "--use-fake-ui-for-media-stream",
        ],
    )


def machine(folder, **settings):
    panel = {"port": free_port(), "printer": {"device": "printer"}}
    (folder / "printer").touch()
    return Rig(folder, rate=600, panel=panel, **settings)


def answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


def log_in(page, rig, name):
    url = f"http://127.0.0.1:{rig.settings['panel']['port']}/"
    # After a kill, the old panel may hold the port for a moment, and the new one then comes up later than the daemon.
    wait_for(lambda: answers(url), what="the panel")
    page.goto(url)
    page.get_by_label("Name", exact=True).fill(name)
    accessible(page)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name=f"Log out {name}")).to_be_visible()


def press(page, name):
    """By keyboard, so that a control that only a pointer can work fails here."""
    scope = page.locator("dialog[open]").last if page.locator("dialog[open]").count() else page
    expect(key := scope.get_by_role("button", name=name).first).to_be_enabled()
    key.press("Enter")


def confirm(page, name):
    dialog = page.locator("dialog[open]").last.element_handle()
    press(page, name)
    dialog.wait_for_element_state("hidden")


def accessible(page):
    found = Axe().run(page, options={"resultTypes": ["violations"], "iframes": False}).response["violations"]
    assert [(x["id"], x["nodes"][0]["html"]) for x in found if x["impact"] in ("serious", "critical")] == []
    assert page.evaluate(
        "() => document.documentElement.scrollWidth <= 800 && document.documentElement.scrollHeight <= 480"
    )
