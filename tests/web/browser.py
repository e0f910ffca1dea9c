"""Finds a Chromium for Playwright. `make browser` runs this module, which installs one if there is none."""

import os
import shutil
import subprocess
import sys

from playwright.sync_api import sync_playwright

# Without these flags, the browser contacts Google's servers at every start.
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# The first has no window to draw, so it opens a page in less than half the time.
_PACKAGES = ("chromium-headless-shell", "chromium")


def find(playwright):
    """Returns the path of the system's Chromium, or of Playwright's own, or None."""
    for name in (os.environ.get("CHROMIUM", _PACKAGES[0]), *_PACKAGES, "chromium-browser", "google-chrome"):
        if path := shutil.which(name):
            return path
    downloaded = playwright.chromium.executable_path
    return downloaded if os.path.exists(downloaded) else None


def install_commands():
    """The system's package needs root. Playwright's download does not."""
    if shutil.which("apt-get") and os.geteuid() == 0:
        for package in _PACKAGES:
            yield ["sh", "-c", f"apt-get update -qq; apt-get install -qq -y --no-install-recommends {package}"]
    yield [sys.executable, "-m", "playwright", "install", "chromium"]


def main():
    with sync_playwright() as playwright:
        for command in install_commands():
            if find(playwright):
                break
            subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
        path = find(playwright)
    if path is None:
        sys.exit("Could not install Chromium. Install it with your package manager, or set CHROMIUM to its path.")
    print(f"The web page's tests will use {path}.")


if __name__ == "__main__":
    main()
