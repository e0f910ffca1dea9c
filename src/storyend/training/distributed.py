"""Data-parallel training over the processes that `torchrun` starts. Without it there is one, and no overhead."""

from __future__ import annotations

import atexit
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta

import torch
from torch import Tensor, distributed, nn
from torch.distributed.rendezvous import rendezvous

from storyend.errors import StoryEndError
from storyend.models.base import Loss, NeuralModel
from storyend.nn.hardware import Hardware
from storyend.training.losses import objective

log = logging.getLogger(__name__)
_TIMEOUT = timedelta(hours=12)  # the others wait while the leader parses a corpus, or validates


@dataclass(frozen=True)
class ProcessGroup:
    """This process's place among the `size` processes of a run. The one with `rank` 0 is the leader."""

    hardware: Hardware
    rank: int = 0
    size: int = 1

    @classmethod
    def join(cls, hardware: Hardware) -> ProcessGroup:
        """Joins the group that `torchrun` set up, if any. `hardware` is moved to this process's device."""
        if int(os.environ.get("WORLD_SIZE", "1")) < 2:
            return cls(hardware)
        hardware = replace(hardware, device=_process_device(hardware.device))
        if hardware.device.type == "cuda":
            torch.cuda.set_device(hardware.device)
        if not distributed.is_initialized():
            store, rank, size = next(rendezvous("env://", timeout=_TIMEOUT))
            # After a restart, torchrun's store still holds the addresses of the processes that died.
            store = distributed.PrefixStore(f"storyend-{restarts()}", store)  # type: ignore[attr-defined]
            backend = "nccl" if hardware.device.type == "cuda" else "gloo"
            distributed.init_process_group(backend, store=store, rank=rank, world_size=size, timeout=_TIMEOUT)
            atexit.register(distributed.destroy_process_group)
        if distributed.get_rank():
            logging.getLogger("storyend").setLevel(logging.ERROR)
        return cls(hardware, distributed.get_rank(), distributed.get_world_size())

    @property
    def is_leader(self) -> bool:
        """Only the leader writes files."""
        return self.rank == 0

    def shard(self, count: int) -> slice:
        """This process's part of a batch of `count` examples. It may be empty if there are more processes."""
        return slice(count * self.rank // self.size, count * (self.rank + 1) // self.size)

    def from_leader(self, make: Callable[[], bytes]) -> bytes:
        """Broadcasts the result of `make`, which only the leader calls. So machines need no shared folder."""
        data = make() if self.is_leader else b""
        if self.size == 1:
            return data
        (length,) = self.summed([len(data)])
        contents = bytearray(data) if data else bytearray(length)
        buffer = torch.frombuffer(contents, dtype=torch.uint8).to(self.hardware.device)
        distributed.broadcast(buffer, 0)
        return buffer.cpu().numpy().tobytes()

    def summed(self, counts: Sequence[int]) -> list[int]:
        """Each of `counts`, summed over all processes. It blocks until all have called it."""
        totals = torch.tensor(counts, device=self.hardware.device)
        if self.size > 1:
            distributed.all_reduce(totals)
        return totals.tolist()

    def any(self, condition: bool) -> bool:
        """Whether `condition` holds in any process. It blocks until all have called it."""
        if self.size == 1:
            return condition
        (count,) = self.summed([int(condition)])
        return count > 0

    @contextmanager
    def leader_first(self) -> Iterator[None]:
        """The leader runs the block before the others do, so that it alone fills the caches."""
        if not self.is_leader:
            self._barrier()
        yield
        if self.is_leader:
            self._barrier()

    def _barrier(self) -> None:
        self.summed([0])

    def wrap(self, model: NeuralModel) -> nn.Module:
        """A module that computes the objective of `model`, and synchronises its gradients.

        Call this for each stage: DDP fixes which parameters are trained when it wraps a model.
        """
        module = _Objective(model, self)
        if self.size == 1:
            return module
        return nn.parallel.DistributedDataParallel(module, find_unused_parameters=True)


def _process_device(device: torch.device) -> torch.device:
    """The device of this process, among several on its machine."""
    local_rank = int(os.environ.get("LOCAL_RANK", "0"))
    if device.type == "mps":
        if local_rank == 0:
            log.warning("processes cannot exchange tensors on mps, so they train on the CPU. For mps, drop torchrun.")
        return torch.device("cpu")
    if device.type != "cuda":
        return device
    gpus = torch.cuda.device_count()
    if local_rank >= gpus:
        raise StoryEndError(
            f"each process needs a GPU of its own, and this machine has {gpus}. "
            f"Pass --nproc-per-node {gpus} to torchrun, or --device cpu to storyend."
        )
    return torch.device("cuda", local_rank)


def restarts() -> int:
    """How many times `torchrun` has restarted the processes."""
    return int(os.environ.get("TORCHELASTIC_RESTART_COUNT", "0"))


class _Objective(nn.Module):
    """Each term is a mean over the whole batch, however unevenly its tokens are divided among the processes."""

    def __init__(self, model: NeuralModel, processes: ProcessGroup) -> None:
        super().__init__()
        self.model = model
        self.processes = processes

    def forward(self, batch: object, step: int, has_examples: bool) -> tuple[Tensor, dict[str, float]]:
        """Returns the loss, and this process's figures.

        A process with an empty shard runs a dummy batch, to stay in step with the others. Its loss counts as 0.
        """
        terms: dict[str, Loss] = self.model(batch, step)
        figures = {name: term.total.item() / max(term.count, 1) for name, term in terms.items()}
        local_counts = [term.count if has_examples else 0 for term in terms.values()]
        global_counts = self.processes.summed(local_counts)
        global_terms = {}
        for (name, term), count in zip(terms.items(), global_counts, strict=True):
            global_terms[name] = replace(term, count=count)
        scale = self.processes.size if has_examples else 0  # DDP divides the gradients by the size
        return objective(global_terms) * scale, figures
