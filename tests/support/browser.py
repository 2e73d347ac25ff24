"""The system's Chromium, for the tests and the benchmark of the HTML reports."""

from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

QUIET = ["background-networking", "component-update", "sync", "quic"]


@contextmanager
def chromium(path):
    flags = [f"--disable-{feature}" for feature in QUIET]
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=path, args=flags)) as browser,
    ):
        yield browser
