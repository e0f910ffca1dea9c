import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import pytest


@contextmanager
def serving(log, *flags):
    """The real command, on a free port of this machine."""
    command = [sys.executable, "-m", "storyend", "serve", "--port", "0", *map(str, flags)]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, stdout=log.open("w"), text=True)
    try:
        url = next(match[0] for line in process.stderr if (match := re.search(r"http://\S+(?=/ )", line)))
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
            yield SimpleNamespace(url=url, client=client, process=process)
    finally:
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)


@pytest.fixture(scope="session")
def server(tmp_path_factory, tiny_writer):
    models = ("--model", "mgcn-dp", "--model", tiny_writer, "--model", "logic")
    allowed = ("--allow-host", "school.test", "--allow-origin", "http://friend.test")
    with serving(tmp_path_factory.mktemp("server") / "log", *models, *allowed) as running:
        yield running
