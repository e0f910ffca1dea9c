"""The processes that `torchrun` starts. Without it, a processes of one, for which all of this costs nothing."""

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

from storyend.models.base import Loss, NeuralModel
from storyend.nn.hardware import Hardware
from storyend.training.losses import objective

_PATIENCE = timedelta(hours=12)  # the others wait while the first parses a corpus, or validates


@dataclass(frozen=True)
class ProcessGroup:
    hardware: Hardware
    rank: int = 0
    size: int = 1

    @classmethod
    def join(cls, hardware: Hardware) -> ProcessGroup:
        if int(os.environ.get("WORLD_SIZE", "1")) < 2:
            return cls(hardware)
        if hardware.device.type == "cuda":
            hardware = replace(hardware, device=torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0"))))
            torch.cuda.set_device(hardware.device)
        if not distributed.is_initialized():
            store, rank, size = next(rendezvous("env://", timeout=_PATIENCE))
            # After a restart, torchrun's store still holds the addresses of the processes that died.
            store = distributed.PrefixStore(f"storyend-{restarts()}", store)  # type: ignore[attr-defined]
            backend = "nccl" if hardware.device.type == "cuda" else "gloo"
            distributed.init_process_group(backend, store=store, rank=rank, world_size=size, timeout=_PATIENCE)
            atexit.register(distributed.destroy_process_group)
        if distributed.get_rank():
            logging.getLogger("storyend").setLevel(logging.ERROR)
        return cls(hardware, distributed.get_rank(), distributed.get_world_size())

    @property
    def leads(self) -> bool:
        """Only the first process writes."""
        return self.rank == 0

    def part(self, count: int) -> slice:
        """This process's share of a batch. It is empty where the batch is smaller than the processes."""
        return slice(count * self.rank // self.size, count * (self.rank + 1) // self.size)

    def from_leader(self, make: Callable[[], bytes]) -> bytes:
        """Only the first process calls `make`, so the machines need no folder in common."""
        data = make() if self.leads else b""
        if self.size == 1:
            return data
        size = int(self.summed([len(data)])[0])
        buffer = torch.frombuffer(bytearray(data or size), dtype=torch.uint8).to(self.hardware.device)
        distributed.broadcast(buffer, 0)
        return buffer.cpu().numpy().tobytes()

    def summed(self, counts: Sequence[int]) -> list[int]:
        totals = torch.tensor(counts, device=self.hardware.device)
        if self.size > 1:
            distributed.all_reduce(totals)
        return totals.tolist()

    @contextmanager
    def leader_first(self) -> Iterator[None]:
        """So that the first process fills the caches, and the rest find them full."""
        if not self.leads:
            self.summed([0])
        yield
        if self.leads:
            self.summed([0])

    def scorer(self, model: NeuralModel) -> nn.Module:
        """Anew for each stage: DDP fixes which parameters are trained when it wraps a model."""
        scorer = _Objective(model, self)
        return scorer if self.size == 1 else nn.parallel.DistributedDataParallel(scorer, find_unused_parameters=True)


def restarts() -> int:
    return int(os.environ.get("TORCHELASTIC_RESTART_COUNT", "0"))


class _Objective(nn.Module):
    """Each term is a mean over the whole batch, however unevenly its words fall among the processes."""

    def __init__(self, model: NeuralModel, processes: ProcessGroup) -> None:
        super().__init__()
        self.model, self.processes = model, processes

    def forward(self, batch: object, step: int, counts: bool) -> tuple[Tensor, dict[str, float]]:
        """A process with no share runs a stand-in batch that does not count, to keep in step."""
        terms: dict[str, Loss] = self.model(batch, step)
        figures = {name: term.total.item() / max(term.count, 1) for name, term in terms.items()}
        totals = self.processes.summed([term.count * counts for term in terms.values()])
        whole = {name: replace(term, count=total) for (name, term), total in zip(terms.items(), totals, strict=True)}
        return objective(whole) * (self.processes.size * counts), figures  # DDP divides by the size again
