"""A model's server on loopback, which speaks OpenAI's and Ollama's chat routes and follows a script."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    """A 200. It is streamed three characters at a time, and `finish=None` drops the stream before its end."""

    text: str
    finish: str | None = "stop"
    streamed: bool = True
    prompt_tokens: int | None = None
    pause: threading.Event | None = None  # waited for before the last piece


@dataclass
class Status:
    code: int
    message: str = "no"
    headers: dict = field(default_factory=dict)


class StandIn(ThreadingHTTPServer):
    """`script` is a function of the request's body, or a list whose last answer repeats."""

    request_queue_size = 64

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.bodies = []
        self.headers = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def answer(self, body):
        self.bodies.append(body)
        if callable(self.script):
            answer = self.script(body)
        else:
            answer = self.script[min(len(self.bodies), len(self.script)) - 1]
        return Reply(answer) if isinstance(answer, str) else answer

    def prompts(self):
        return [prompt_of(body) for body in self.bodies]


def prompt_of(body):
    return body["messages"][-1]["content"]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.headers.append(self.headers)
        answer = self.server.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        with suppress(ConnectionError):
            if isinstance(answer, Status):
                self._begin(answer.code, "application/json", answer.headers)
                self._send({"error": {"message": answer.message}})
            elif self.path == "/api/chat":
                self._ollama(answer)
            else:
                self._openai(answer)

    def _openai(self, reply):
        if not reply.streamed:
            self._begin(200, "application/json")
            self._send({"choices": [{"message": {"content": reply.text}, "finish_reason": reply.finish}]})
            return
        self._begin(200, "text/event-stream")
        self.wfile.write(b": keep-alive\n\n")
        for piece in _pieces(reply):
            self._send({"choices": [{"delta": {"content": piece}, "finish_reason": None}]}, "data: ", "\n\n")
        if reply.finish:
            self._send({"choices": [{"delta": {}, "finish_reason": reply.finish}]}, "data: ", "\n\n")
            self._send({"choices": [], "usage": {"prompt_tokens": reply.prompt_tokens}}, "data: ", "\n\n")
            self.wfile.write(b"data: [DONE]\n\n")

    def _ollama(self, reply):
        self._begin(200, "application/x-ndjson")
        for piece in _pieces(reply):
            self._send({"message": {"content": piece}, "done": False})
        if reply.finish:
            self._send({"done": True, "done_reason": reply.finish, "prompt_eval_count": reply.prompt_tokens})

    def _begin(self, code, content_type, headers=None):
        self.send_response(code)
        for name, value in {"Content-Type": content_type, **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, data, before="", after="\n"):
        self.wfile.write((before + json.dumps(data, ensure_ascii=False) + after).encode())

    def log_message(self, *arguments):
        pass


def _pieces(reply):
    pieces = re.findall(r".{1,3}", reply.text, re.DOTALL)
    yield from pieces[:-1]
    if reply.pause:
        assert reply.pause.wait(60)
    yield from pieces[-1:]


@contextmanager
def stand_in(script):
    with StandIn(script) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
