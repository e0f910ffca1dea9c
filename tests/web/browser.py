"""Finds a Chromium for Playwright. `python -m tests.web.browser` installs one where it can."""

import os
import shutil
import subprocess
import sys

from playwright.sync_api import sync_playwright

# Else the browser calls its maker's servers at every start.
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def find(playwright):
    named = map(shutil.which, (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"))
    return next((path for path in (*named, playwright.chromium.executable_path) if path and os.path.exists(path)), None)


def installers():
    if shutil.which("apt-get") and os.geteuid() == 0:
        yield ["sh", "-c", "apt-get update -qq; apt-get install -qq -y --no-install-recommends chromium"]
    yield [sys.executable, "-m", "playwright", "install", "chromium"]


if __name__ == "__main__":
    with sync_playwright() as playwright:
        for command in installers():
            if not find(playwright):
                subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
        if not find(playwright):
            print("Chromium cannot be installed here, so the page's tests will be skipped.")
