from contextlib import ExitStack

import pytest

from tests.stand_in import stand_in


@pytest.fixture
def serve(monkeypatch):
    """Starts a stand-in, and makes it the server of both `openai:` and `ollama:`."""
    client = pytest.importorskip("openai._base_client")
    monkeypatch.setattr(client, "INITIAL_RETRY_DELAY", 0.001)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with ExitStack() as stack:

        def start(script):
            server = stack.enter_context(stand_in(script))
            monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
            monkeypatch.setenv("OLLAMA_HOST", server.url.removeprefix("http://"))
            return server

        yield start
