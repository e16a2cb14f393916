import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import launch
from tests.support.helpers import require

expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    require(shutil.which("chromium"), "Chromium")
    with sync_playwright() as playwright:
        page = launch(playwright).new_page(viewport={"width": 800, "height": 480}, locale="en-GB")
        page.set_default_timeout(60_000)
        errors, hosts = [], set()
        page.on("pageerror", errors.append)
        page.on("request", lambda request: hosts.add(request.url.split("/")[2].split(":")[0]))
        yield page
        assert not errors
        assert hosts == {"127.0.0.1"}
