"""T-CVAE (Wang and Wan 2019): one masked Transformer as encoder and decoder, and a latent plot."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from random import Random

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence

from storyend.models.base import Loss
from storyend.models.writers.transformer import TransformerConfig
from storyend.models.writers.word_network import Context, Plots, WordNetwork
from storyend.models.writers.word_writer import Batch, WordWriter
from storyend.nn.decoder import Memory, next_position, step_layers
from storyend.nn.encoder import EncoderLayer
from storyend.nn.graph import SummaryNode
from storyend.nn.layout import Layout
from storyend.options import Request
from storyend.records import Ending, Story

_LATENTS = 8  # the most latents drawn for a story, however many samples are wanted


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
        """The context's vectors are the prior's mean and standard deviation. Decoding uses the first as the latent."""
        pooled, memories = self._read(self.embed(plots.ids, plots.joined.positions), plots.joined)
        return Context(memories, _gaussian(self.prior(pooled)))

    def infer(self, plots: Plots, ending_ids: Tensor, endings: Layout) -> Normal:
        """The posterior, from the story and its ending read together."""
        story_tokens = self.embed(plots.ids, plots.joined.positions)
        ending_tokens = self._ending(ending_ids, endings.positions)
        story_order = torch.cat([plots.joined.owners, endings.owners]).argsort(stable=True)
        tokens = torch.cat([story_tokens, ending_tokens]).index_select(0, story_order)
        pooled, _ = self._read(tokens, Layout(plots.joined.lengths + endings.lengths, tokens.device))
        mean, std = _gaussian(self.posterior(pooled))
        return Normal(mean, std)

    def decode(self, context: Context, inputs: Tensor, endings: Layout) -> Tensor:
        states = self._ending(inputs, endings.positions)
        for layer, memory in zip(self.layers, context.memories, strict=True):
            states = layer.follow(states, endings, memory)
        return self._with_latent(states, context.vectors[0].index_select(0, endings.owners))

    def advance(self, context: Context, inputs: Tensor, pasts: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        states = self._ending(inputs, next_position(inputs, pasts))
        states, new_pasts = step_layers(self.layers, states, pasts, context.memories)
        latents = context.vectors[0][:, None].expand(*inputs.shape, -1)
        return self._with_latent(states, latents), new_pasts

    def _read(self, states: Tensor, layout: Layout) -> tuple[Tensor, list[Memory]]:
        """Encodes sequences. Returns their pooled vectors (story, width), and each layer's keys and values."""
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
    """(story, 2 * latent) to a mean and a standard deviation, each (story, latent)."""
    mean, log_variance = parameters.float().chunk(2, dim=1)
    return mean, (log_variance.clamp(-12, 8) / 2).exp()


def _sample_latents(mean: Tensor, std: Tensor, seeds: Iterable[str | None]) -> Tensor:
    """A reparameterised sample (story, latent), with one seed for each story."""
    noise = []
    for seed in seeds:
        rng = Random(seed)
        noise.append([rng.gauss() for _ in range(mean.shape[1])])
    return mean + std * mean.new_tensor(noise)


class TCvae(WordWriter):
    """Search and validation fix the latent at the prior's mean. Sampling draws it from the prior."""

    Config = TCvaeConfig
    Network = TCvaeNetwork
    config: TCvaeConfig

    def forward(self, batch: Batch, step: int) -> dict[str, Loss]:
        if not self.training:
            return super().forward(batch, step)
        context = self.network.encode(batch.plots)
        posterior = self.network.infer(batch.plots, batch.targets, batch.endings)
        # Seeded by the step and the ending, so that the sample is the same however a batch is split among processes.
        seeds = (f"{step} {ids.tolist()}" for ids in batch.targets.split(batch.endings.lengths.tolist()))
        latents = _sample_latents(posterior.loc, posterior.scale, seeds)
        losses = self.network.losses(replace(context, vectors=(latents,)), batch.inputs, batch.targets, batch.endings)
        divergence = kl_divergence(posterior, Normal(*context.vectors)).sum()
        kl_weight = min(1.0, (step + 1) / self.config.anneal_steps)
        return {"words": Loss(losses.sum(), len(losses)), "kl": Loss(divergence, len(losses), kl_weight)}

    def propose(self, stories: Sequence[Story], settings: Request) -> list[list[Ending]]:
        if settings.decode != "sample":
            return super().propose(stories, settings)
        start = self.start(stories)
        mean, std = start.encoded.vectors
        candidates: list[list[Ending]] = [[] for _ in stories]
        for draw in range(min(settings.n, _LATENTS)):
            seed = None if settings.seed is None else settings.seed * _LATENTS + draw
            seeds = [None if seed is None else f"{seed} latent {story}" for story in stories]
            latents = _sample_latents(mean, std, seeds)
            state = replace(start, encoded=replace(start.encoded, vectors=(latents,)))
            count = len(range(draw, settings.n, _LATENTS))  # this latent's share of the samples
            draw_settings = settings.model_copy(update={"n": count, "seed": seed})
            for endings, sampled in zip(candidates, self.search(state, stories, draw_settings), strict=True):
                endings.extend(sampled)
        return candidates
