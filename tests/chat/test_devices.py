"""`--device` for llama.cpp. Its list of GPUs is made up, and no model is loaded."""

import pytest

import storyend

xllamacpp = pytest.importorskip("xllamacpp")


@pytest.fixture
def settings(tmp_path, monkeypatch):
    """The settings that llama.cpp is started with, for a device and a number of GPUs."""
    file = tmp_path / "m.gguf"
    file.write_bytes(b"GGUF")
    monkeypatch.setattr(xllamacpp, "Server", lambda params: params)

    def load(device, gpus):
        gpu = {"type": xllamacpp.ggml_backend_dev_type.GGML_BACKEND_DEVICE_TYPE_GPU}
        monkeypatch.setattr(xllamacpp, "get_device_info", lambda: [gpu] * gpus)
        return storyend.load_writer(f"gguf:{file}", device=device).loaded.engine.server

    return load


def test_the_card_that_is_named_is_the_only_one_used(settings):
    params = settings("cuda:1", gpus=2)
    assert (params.main_gpu, params.split_mode) == (1, xllamacpp.llama_split_mode.LLAMA_SPLIT_MODE_NONE)
    assert settings("cpu", gpus=2).n_gpu_layers == 0


@pytest.mark.parametrize("device", ["CPU", "banana", "cuda:2"])
def test_a_device_that_is_not_there_is_refused(settings, device):
    with pytest.raises(storyend.StoryEndError, match=f"no device {device}"):
        settings(device, gpus=2)


def test_a_build_without_a_gpu_says_that_it_uses_the_cpu(settings, caplog):
    settings("cuda", gpus=0)
    assert "runs on the CPU" in caplog.text


def test_the_storyteller_refuses_a_device_before_its_download(cli, monkeypatch):
    monkeypatch.setattr("storyend.engines.quantized.quantized_base", lambda *base: pytest.fail("it was downloaded"))
    assert cli("write", "Ann fell.", "--model", "storyteller", "--device", "banana").refuses("no device banana")
