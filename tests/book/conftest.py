import functools
import os
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.book.places import SITE, VIEWPORT

FLAGS = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # nothing else can be reached
]


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)  # a page does not answer while its formulas are being set
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        unavailable("No browser: install Chromium, or set CHROMIUM to its path.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def site():
    """The built book's address on loopback."""
    if not (SITE / "index.html").exists():
        unavailable("The book is not built: run make book.")
    handler = functools.partial(QuietHandler, directory=SITE)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="session")
def window(browser):
    """The tests take a tab each, since a new window costs Chromium two seconds of work."""
    context = browser.new_context(viewport=VIEWPORT)
    context.new_page()  # or the window would close with each test's tab
    return context


@pytest.fixture
def page(window):
    """A page that cannot leave the machine. ``page.faults`` lists attempts, errors and 404s."""
    page = window.new_page()
    page.faults = []

    def note_if_outside(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "blob:")):
            page.faults.append(f"outside request: {request.url}")

    page.on("request", note_if_outside)
    page.on("response", lambda r: r.status >= 400 and page.faults.append(f"{r.status}: {r.url}"))
    page.on("pageerror", lambda error: page.faults.append(str(error)))
    yield page
    if page.url.startswith("http"):
        page.evaluate("localStorage.clear()")  # the theme, and a search's words to highlight
    page.close()
