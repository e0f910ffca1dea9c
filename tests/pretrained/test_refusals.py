import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch

from tests import toys


def run(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment, check=True
    )


@pytest.mark.parametrize("model", ["lm", "best", "hf:some/model"])
def test_without_the_extra_the_remedy_is_the_install(cli, monkeypatch, model):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert cli("write", toys.MARA, "--model", model).refuses('pip install "storyend[pretrained]"')


def test_the_default_models_import_no_transformers():
    code = (
        f"import storyend, sys; storyend.explain({toys.MARA!r}); print({{'transformers', 'peft'}} & set(sys.modules))"
    )
    assert run(code, HF_HUB_OFFLINE="1").stdout == "set()\n"


class EmptyHub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404)
        self.send_header("X-Error-Code", "RepoNotFound")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass


def test_an_unknown_name_and_a_lost_network_each_get_their_remedy(tmp_path):
    pytest.importorskip("peft")
    code = f"from storyend.cli.app import run; print(run(['write', {toys.MARA!r}, '--model', 'hf:no/such']))"
    with HTTPServer(("127.0.0.1", 0), EmptyHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        local = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_CACHE": str(tmp_path), "NO_PROXY": "*"}
        unknown, offline = run(code, **local, HF_HUB_OFFLINE="0"), run(code, **local, HF_HUB_OFFLINE="1")
        hub.shutdown()
    assert (unknown.stdout, offline.stdout) == ("2\n", "2\n")
    assert "Check its name" in unknown.stderr
    assert "Connect to the network once" in offline.stderr


def test_a_pickle_is_never_loaded(tiny_base, tmp_path, cli):
    folder = shutil.copytree(tiny_base("gpt2"), tmp_path / "pickled")
    (folder / "model.safetensors").unlink()
    torch.save({}, folder / "pytorch_model.bin")
    assert cli("write", toys.MARA, "--model", f"hf:{folder}").refuses("no pickle", "safetensors")


def test_a_models_own_code_is_never_run(tiny_base, tmp_path, cli):
    folder = shutil.copytree(tiny_base("gpt2"), tmp_path / "custom")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    assert cli("write", toys.MARA, "--model", f"hf:{folder}").refuses("code of its own")
    assert not (tmp_path / "ran").exists()
