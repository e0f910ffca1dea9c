"""T-CVAE (Wang and Wan 2019): one masked Transformer as encoder and decoder, and a latent plot."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from random import Random

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence

from storyend.decoding.settings import Decoding
from storyend.models.base import Loss
from storyend.models.writers.transformer import TransformerConfig
from storyend.models.writers.word_network import Context, Plots, WordNetwork
from storyend.models.writers.word_writer import Batch, WordWriter
from storyend.nn.decoder import Memory, next_position, step_layers
from storyend.nn.encoder import EncoderLayer
from storyend.nn.graph import SummaryNode
from storyend.nn.layout import Layout
from storyend.records import Ending, Story

_LATENTS = 8  # drawn for a story, however many samples are wanted


class TCvaeConfig(TransformerConfig):
    layers: int = Field(2, ge=1)
    latent: int = Field(64, ge=1)
    anneal_steps: int = Field(20_000, ge=1)


class TCvaeNetwork(WordNetwork):
    def __init__(self, config: TCvaeConfig, vocabulary_size: int) -> None:
        super().__init__(config, vocabulary_size)
        width = config.width
        self.layers = [EncoderLayer(**config.layer()) for _ in range(config.layers)]
        self.shared = nn.ModuleList(self.layers)
        self.is_ending = nn.Parameter(torch.zeros(width))
        self.norm = nn.LayerNorm(width) if config.norm_first else nn.Identity()
        self.pool = SummaryNode(width=width)
        self.prior = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 2 * config.latent))
        self.posterior = nn.Linear(width, 2 * config.latent)
        self.combine = nn.Linear(width + config.latent, width)

    def encode(self, plots: Plots) -> Context:
        """Its vectors are the prior's mean, which is the latent until another is put there, and its spread."""
        pooled, memories = self._read(self.embed(plots.ids, plots.joined.positions), plots.joined)
        return Context(memories, _gaussian(self.prior(pooled)))

    def infer(self, plots: Plots, ending_ids: Tensor, endings: Layout) -> Normal:
        """The posterior, from the story and its ending read together."""
        tokens = torch.cat([self.embed(plots.ids, plots.joined.positions), self._ending(ending_ids, endings.positions)])
        order = torch.cat([plots.joined.owners, endings.owners]).argsort(stable=True)
        whole = Layout(plots.joined.lengths + endings.lengths, tokens.device)
        return Normal(*_gaussian(self.posterior(self._read(tokens.index_select(0, order), whole)[0])))

    def decode(self, context: Context, inputs: Tensor, endings: Layout) -> Tensor:
        states = self._ending(inputs, endings.positions)
        for layer, memory in zip(self.layers, context.memories, strict=True):
            states = layer.follow(states, endings, memory)
        return self._with_latent(states, context.vectors[0].index_select(0, endings.owners))

    def advance(self, context: Context, inputs: Tensor, pasts: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        states = self._ending(inputs, next_position(inputs, pasts))
        states, grown = step_layers(self.layers, states, pasts, context.memories)
        return self._with_latent(states, context.vectors[0][:, None].expand(*inputs.shape, -1)), grown

    def _read(self, states: Tensor, layout: Layout) -> tuple[Tensor, list[Memory]]:
        memories = []
        for layer in self.layers:
            states, memory = layer(states, layout)
            memories.append(memory)
        return self.pool(self.norm(states).float(), layout.owners, len(layout.lengths)), memories

    def _ending(self, ids: Tensor, positions: Tensor) -> Tensor:
        return self.embed(ids, positions) + self.is_ending

    def _with_latent(self, states: Tensor, latents: Tensor) -> Tensor:
        combined: Tensor = self.combine(torch.cat([self.norm(states), latents], dim=-1)).tanh()
        return combined


def _gaussian(parameters: Tensor) -> tuple[Tensor, Tensor]:
    mean, log_variance = parameters.float().chunk(2, dim=1)
    return mean, (log_variance.clamp(-12, 8) / 2).exp()


def _drawn(mean: Tensor, spread: Tensor, seeds: Iterable[str | None]) -> Tensor:
    noise = [[rng.gauss() for _ in range(mean.shape[1])] for rng in map(Random, seeds)]
    return mean + spread * mean.new_tensor(noise)


class TCvae(WordWriter):
    """A search holds the latent at the prior's mean, as validation does. Sampling draws it."""

    Config = TCvaeConfig
    Network = TCvaeNetwork
    config: TCvaeConfig

    def forward(self, batch: Batch, step: int) -> dict[str, Loss]:
        if not self.training:
            return super().forward(batch, step)
        context = self.network.encode(batch.plots)
        posterior = self.network.infer(batch.plots, batch.targets, batch.endings)
        # By the step and the ending, so that the draw is the same however a batch is shared among processes.
        seeds = (f"{step} {ids.tolist()}" for ids in batch.targets.split(batch.endings.lengths.tolist()))
        drawn = replace(context, vectors=(_drawn(posterior.loc, posterior.scale, seeds),))
        losses = self.network.losses(drawn, batch.inputs, batch.targets, batch.endings)
        divergence = kl_divergence(posterior, Normal(*context.vectors)).sum()
        weight = min(1.0, (step + 1) / self.config.anneal_steps)
        return {"words": Loss(losses.sum(), len(losses)), "kl": Loss(divergence, len(losses), weight)}

    def propose(self, stories: Sequence[Story], settings: Decoding) -> list[list[Ending]]:
        if settings.decode != "sample":
            return super().propose(stories, settings)
        start = self.start(stories)
        mean, spread = start.encoded.vectors
        found: list[list[Ending]] = [[] for _ in stories]
        for draw in range(min(settings.n, _LATENTS)):
            seed = None if settings.seed is None else settings.seed * _LATENTS + draw
            latents = _drawn(mean, spread, (None if seed is None else f"{seed} latent {story}" for story in stories))
            state = replace(start, encoded=replace(start.encoded, vectors=(latents,)))
            own = settings.model_copy(update={"n": len(range(draw, settings.n, _LATENTS)), "seed": seed})
            for endings, more in zip(found, self.search(state, stories, own), strict=True):
                endings.extend(more)
        return found
