"""The system's browsers, with their background networking off, for the tests of the pages."""

from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

QUIET = ["background-networking", "component-update", "sync", "quic"]
QUIET_FIREFOX = {
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "services.settings.server": "data:,",
}


@contextmanager
def chromium(path):
    flags = [f"--disable-{feature}" for feature in QUIET]
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=path, args=flags)) as browser,
    ):
        yield browser


@contextmanager
def firefox(path, workspace):
    """Playwright drives only its own build of Firefox, so this one is driven by Marionette."""
    from marionette_driver.marionette import Marionette

    browser = Marionette(
        bin=path,
        port=0,
        headless=True,
        prefs=QUIET_FIREFOX,
        workspace=str(workspace),
        gecko_log=str(workspace / "firefox.log"),
    )
    try:
        browser.start_session()
        browser.set_window_rect(width=1280, height=900)
        browser.timeout.implicit = 30
        yield browser
    finally:
        browser.cleanup()
