"""Downloads from a stand-in for the Hub, on loopback."""

import errno
import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import storyend
from storyend.pretrained.download import download_size, find_files
from storyend.pretrained.hub import find_base
from storyend.progress import Abandoned, watching
from tests import toys

huggingface_hub = pytest.importorskip("huggingface_hub")
NAME, MAIN, PINNED = "tiny/model", "a" * 40, "b" * 40


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests.append(self.path)
        path = self.path.partition("?")[0].removeprefix("/api/models")
        if hub.status:
            return self.reply(hub.status)
        if not path.startswith(f"/{NAME}/"):
            return self.reply(404, {"X-Error-Code": "RepoNotFound"})
        action, revision, *file = path.removeprefix(f"/{NAME}/").split("/")
        if revision not in ("main", MAIN):
            return self.reply(*hub.unknown_revision)
        if action == "revision":
            return self.reply(200, body=json.dumps({"id": NAME, "sha": MAIN}).encode())
        if action == "tree":
            entries = []
            for name, data in hub.files.items():
                entries.append({"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()})
            return self.reply(200, body=json.dumps(entries).encode())
        data = hub.files[file[0]]
        return self.reply(200, {"X-Repo-Commit": MAIN, "ETag": hashlib.sha1(data).hexdigest()}, data)

    do_HEAD = do_GET

    def reply(self, status, headers=(), body=b""):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tiny_base, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {file.name: file.read_bytes() for file in Path(tiny_base("storyteller")).iterdir()}
        server.requests, server.status = [], None
        server.unknown_revision = (404, {"X-Error-Code": "RevisionNotFound"})
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        file_url = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", file_url)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", server.url)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("NO_PROXY", "*")
        yield server
        server.shutdown()


def go_offline(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)


def pinned_copy(source, target):
    folder = shutil.copytree(source, target)
    manifest = json.loads((folder / "config.json").read_text())
    manifest["config"] |= {"base": NAME, "revision": PINNED}
    (folder / "config.json").write_text(json.dumps(manifest))
    return folder


def test_a_downloaded_model_needs_no_network(hub):
    assert download_size(NAME, None).missing == sum(map(len, hub.files.values()))
    assert find_files(NAME, None)[1] == MAIN
    hub.requests.clear()
    assert find_files(NAME, None) == find_files(NAME, MAIN)
    assert (download_size(NAME, None).missing, hub.requests) == (0, [])


@pytest.mark.parametrize("revision", ["v2-typo", PINNED])
def test_an_unknown_revision_is_refused(hub, tiny_lm, roc, tmp_path, cli, revision):
    find_files(NAME, None)
    train = ["train", "lm", "--train", roc, "--out", tmp_path / "run", "--set", f"revision={revision}"]
    assert cli(*train, "--set", f"base={NAME}").refuses(f"has no revision {revision}")
    assert cli(*train, "--from", tiny_lm, "--set", f"base={NAME}").refuses(f"has no revision {revision}")
    with pytest.raises(storyend.StoryEndError, match="has no revision"):
        download_size(NAME, revision)


@pytest.mark.parametrize("refusal", [(404, {"X-Error-Code": "RevisionNotFound"}), (403,)])
def test_main_stands_in_for_an_adapters_revision_with_a_warning(hub, tiny_lm, tiny_base, tmp_path, cli, refusal):
    hub.files = {file.name: file.read_bytes() for file in Path(tiny_base("llama")).iterdir()}
    hub.unknown_revision = refusal
    outcome = cli("write", toys.MARA, "--model", pinned_copy(tiny_lm, tmp_path / "lm"), "--decode", "greedy")
    (warning,) = [line for line in outcome.err.splitlines() if "revision" in line]
    assert outcome.status == 0
    assert all(part in warning for part in ("warning", PINNED[:12], MAIN[:12]))


def test_a_conversion_from_main_warns_at_every_use(hub, tmp_path, monkeypatch, caplog):
    from storyend.engines.quantized import quantized_base

    monkeypatch.setenv("STORYEND_CACHE", str(tmp_path))
    quantized_base(NAME, "main")
    assert "revision" not in caplog.text
    first = quantized_base(NAME, PINNED)
    shutil.rmtree(tmp_path / "hub")
    go_offline(monkeypatch)
    assert quantized_base(NAME, PINNED) == first
    assert sum(PINNED[:12] in message and MAIN[:12] in message for message in caplog.messages) == 2


def test_with_no_network_only_a_downloaded_main_stands_in(hub, monkeypatch):
    hub.status = 507  # one that the library does not wait to retry
    with pytest.raises(storyend.StoryEndError, match="status 507"):
        find_files(NAME, PINNED, or_main=True)
    assert not any("main" in path for path in hub.requests)
    hub.status = None
    find_files(NAME, None)
    go_offline(monkeypatch)
    assert find_files(NAME, PINNED, or_main=True)[1] == MAIN


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("lost", ["tokenizer.json", "model.safetensors"])
def test_a_partial_download_is_finished_or_called_partial(hub, monkeypatch, lost, listed):
    folder, _ = find_files(NAME, None)
    (folder / lost).unlink()
    if not listed:  # as when another program fetched single files
        shutil.rmtree(folder.parent.parent / "trees")
    with monkeypatch.context() as patch:
        go_offline(patch)
        with pytest.raises(storyend.StoryEndError, match=r"(incomplete|whole).*Connect to the network"):
            find_files(NAME, None)
    find_files(NAME, None)
    assert (folder / lost).read_bytes() == hub.files[lost]


def test_a_folder_that_lacks_a_shard_names_it(tiny_base, tmp_path):
    folder = shutil.copytree(tiny_base("llama"), tmp_path / "sharded")
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": {"a": "model-2.safetensors"}}))
    with pytest.raises(storyend.StoryEndError, match=r"lacks model-2\.safetensors"):
        find_files(str(folder), None)


def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_network(hub, tmp_path):
    (tmp_path / "hub").write_text("a file")
    with pytest.raises(storyend.StoryEndError, match=r"cannot be stored in the cache .*hub .*HF_HUB_CACHE"):
        find_files(NAME, MAIN, or_main=True)


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), "cache .*No space left"),
        (ConnectionRefusedError(errno.ECONNREFUSED, "Connection refused"), "cannot be reached .*refused"),
        (RuntimeError("a wrong checksum"), "failed .*a wrong checksum"),
    ],
)
def test_a_failure_gives_its_own_cause(monkeypatch, error, cause):
    def fail(*arguments, **options):
        raise error

    monkeypatch.setattr(huggingface_hub, "snapshot_download", fail)
    for ask in (find_files, download_size):
        with pytest.raises(storyend.StoryEndError, match=cause):
            ask(NAME, None)


def with_config(source, target, **changes):
    folder = shutil.copytree(source, target)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))
    return str(folder)


def test_no_model_asks_the_hub_for_a_kernel(hub, tiny_base, tmp_path):
    """In a new process, because GPT-Neo asks only when its module is first imported."""
    folders = [
        tiny_base("gpt-neo"),
        with_config(tiny_base("llama"), tmp_path / "a", attn_implementation="kernels-community/flash-attn2"),
        with_config(tiny_base("gpt2"), tmp_path / "b", attn_implementation="flash_attention_2"),
        with_config(tiny_base("gpt-oss"), tmp_path / "c", experts_implementation="sonicmoe"),
    ]
    code = "import sys, storyend\nfor name in sys.argv[1:]: storyend.choose('A b.', ['C.', 'D e.'], model=f'hf:{name}')"
    local = {"HF_ENDPOINT": hub.url, "HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "0"}
    subprocess.run([sys.executable, "-c", code, *folders], env=os.environ | local, check=True)
    assert hub.requests == []


def test_the_callers_own_kernels_still_work_after_a_load(tiny_base):
    kernels = pytest.importorskip("kernels")
    before = kernels.get_kernel
    with pytest.raises(storyend.StoryEndError, match="cannot be loaded"):
        find_base(tiny_base("llama")).network("AutoModelForSeq2SeqLM")
    assert kernels.get_kernel is before


def test_a_watcher_sees_the_download_and_the_conversion_and_can_end_them(hub, tmp_path, monkeypatch):
    quantized = pytest.importorskip("storyend.engines.quantized")
    monkeypatch.setenv("STORYEND_CACHE", str(tmp_path / "cache"))
    steps = []

    def abandon(step):
        raise Abandoned

    with pytest.raises(Abandoned), watching(abandon):
        quantized.quantized_base(NAME, None)
    missing = download_size(NAME, None).missing
    with watching(steps.append):
        quantized.quantized_base(NAME, None)
    last = {step.action: step for step in steps}
    assert last["download"].done == last["download"].total == missing > 0
    assert last["convert"].done == last["convert"].total > 0
