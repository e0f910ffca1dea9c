"""MGCN-DP's fields. `recipes/mgcn-dp-paper.toml` sets them as the paper does."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from storyend.models.writers.word_network import WordConfig
from storyend.settings import LISTED


class MgcnConfig(WordConfig):
    bidirectional: bool = False

    dependencies: bool = True
    levels: bool = True
    drop_relations: Annotated[list[str], LISTED] = Field(default_factory=list)
    graph_layers: int = Field(5, ge=1)
    own_layer_weights: bool = True
    edge_attention: Literal["once", "each_layer"] = "once"

    decoder_layers: int = Field(2, ge=1)
    heads: int = Field(6, ge=1)
    head_width: int = Field(64, ge=1)
    feed_forward: int = Field(1024, ge=1)

    # Departures from the paper.
    tie_embeddings: bool = True
    copy_words: bool = Field(True, alias="copy")
    memory: Literal["last", "all"] = "all"
    normalise: bool = True
    word_shortcut: bool = True
    hide_names: float = Field(0.2, ge=0, le=1)
    shorten_stories: float = Field(0.1, ge=0, le=1)
