"""Headless Chromium, driven by Playwright."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

_NAMES = ["chromium", "chromium-browser", "google-chrome"]
# With these and Playwright's own flags, it talks to nothing but the page under test.
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-sync", "--no-proxy-server"]


@contextmanager
def chromium() -> Iterator[Browser]:
    program = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)
    if program is None:
        raise RuntimeError(
            "The tests of the status page need Chromium. Install it (`apt-get install chromium`), "
            "or set CHROMIUM to the path of a Chromium or Chrome."
        )
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=_FLAGS) as browser,
    ):
        yield browser
