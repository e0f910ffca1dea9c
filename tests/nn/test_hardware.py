"""No GPU is used here: torch's answers about its devices are patched."""

import threading

import pytest
import torch

from storyend import StoryEndError
from storyend.nn.hardware import Hardware
from storyend.training.distributed import ProcessGroup

MPS = Hardware(torch.device("mps"), "fp32")


@pytest.fixture
def machine(monkeypatch):
    def set_up(*, cards=0, usable=False, mps=False):
        monkeypatch.setattr(torch.cuda, "device_count", lambda: cards)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: usable)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)

    return set_up


def test_a_card_that_torch_cannot_use_is_not_chosen(machine):
    machine(cards=1, usable=False)
    assert Hardware.of().device.type == "cpu"
    with pytest.raises(StoryEndError, match="Pass --device cpu"):
        Hardware.of("cuda")
    machine(cards=2, usable=True)
    assert Hardware.of().device.type == "cuda"


@pytest.mark.parametrize(("given", "chosen"), [("cpu", "cpu"), ("mps:0", "mps"), ("cuda:1", "cuda:1")])
def test_a_torch_device_is_taken_like_its_name(machine, given, chosen):
    machine(cards=2, usable=True, mps=True)
    assert Hardware.of(torch.device(given)).device == torch.device(chosen)


@pytest.mark.parametrize(("hardware", "shared"), [(MPS, False), (Hardware.of("cpu"), True)])
def test_only_one_thread_is_on_mps_at_a_time(hardware, shared):
    entered = threading.Event()

    def use():
        with hardware.inference():
            entered.set()

    other = threading.Thread(target=use)
    with hardware.inference():
        other.start()
        assert entered.wait(30 if shared else 0.1) is shared
    other.join()
    assert entered.is_set()


@pytest.fixture
def under_torchrun(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.distributed, "get_rank", lambda: 0)
    monkeypatch.setattr(torch.distributed, "get_world_size", lambda: 2)


def test_several_processes_never_send_mps_tensors_through_gloo(under_torchrun, caplog):
    assert ProcessGroup.join(MPS).hardware.device.type == "cpu"
    assert "train on the CPU" in caplog.text


def test_a_process_without_a_card_is_refused(under_torchrun, machine, monkeypatch):
    machine(cards=1, usable=True)
    monkeypatch.setenv("LOCAL_RANK", "1")
    with pytest.raises(StoryEndError, match="--nproc-per-node 1"):
        ProcessGroup.join(Hardware.of())
