"""A headless Chromium, as fixtures for a conftest to import."""

import shutil

import pytest

PATIENCE_MS = 120_000


@pytest.fixture(scope="module")
def chromium():
    """Not for the session: Playwright keeps an event loop on this thread while it lives."""
    program = shutil.which("chromium")
    if not program:
        pytest.skip("needs the program chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def visit(chromium):
    """Open a URL. The test fails on any complaint in the console, and any request elsewhere."""
    context, troubles = chromium.new_context(), []
    context.set_default_timeout(PATIENCE_MS)

    def open_page(url, width=1280, may_disconnect=False):
        def logged(message):
            if message.type in ("error", "warning") and not (
                may_disconnect and "net::ERR_" in message.text
            ):
                troubles.append(message.text)

        def requested(request):
            if not request.url.startswith((url, "data:", "blob:")):
                troubles.append(f"a request for {request.url}")

        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("request", requested)
        page.on("pageerror", lambda error: troubles.append(str(error)))
        page.on("console", logged)
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert troubles == [], troubles
