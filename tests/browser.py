"""Open a page in the system's Chromium, and report what a reader would see and not see."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

NAMES = ["chromium", "chromium-browser", "google-chrome"]
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]


@dataclass(frozen=True)
class OpenedPage:
    text: str  # what is visible, in charts and frames too
    errors: list[str]  # from the console, which also tells of anything that the CSP blocked
    requests: list[str]  # every address asked for, but the page's own; none is fetched
    overflows: bool  # whether the page scrolls sideways


def open_page(path, screenshot=None, width=1100) -> OpenedPage:
    """Open the file at `path` in a window `width` pixels wide, and save a PNG if asked to."""
    chromium = _find_chromium()
    address = Path(path).resolve().as_uri()
    errors, requests = [], []

    def on_console(message):
        if message.type == "error":
            errors.append(message.text)

    def on_request(route):
        requests.append(route.request.url)
        route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(viewport={"width": width, "height": 900})
        page.on("console", on_console)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.route(lambda url: url != address, on_request)
        page.goto(address)
        if screenshot:
            page.screenshot(path=screenshot, full_page=True)
        text = "\n".join(frame.inner_text("body") for frame in page.frames)
        overflows = page.evaluate("document.documentElement.scrollWidth > innerWidth")
        browser.close()
    return OpenedPage(text, errors, requests, overflows)


def _find_chromium():
    chromium = os.environ.get("LEASTLOSS_CHROMIUM") or next(
        filter(None, map(shutil.which, NAMES)), None
    )
    if not chromium:
        pytest.skip("no Chromium: put it on PATH, or set LEASTLOSS_CHROMIUM to its executable")
    return chromium
