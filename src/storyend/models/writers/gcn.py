"""The GCN baseline of Huang et al. 2021: MGCN-DP over one fully connected graph of all the story's words."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from storyend.models.writers.mgcn_config import MgcnConfig
from storyend.models.writers.mgcn_dp import MgcnDp


class GcnConfig(MgcnConfig):
    dependencies: bool = False
    levels: bool = False
    tie_embeddings: bool = False
    copy_words: bool = Field(False, alias="copy")
    memory: Literal["last", "all"] = "last"
    normalise: bool = False
    word_shortcut: bool = False
    hide_names: float = Field(0.0, ge=0, le=1)
    shorten_stories: float = Field(0.0, ge=0, le=1)


class Gcn(MgcnDp):
    Config = GcnConfig
