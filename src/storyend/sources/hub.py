"""`hf:NAME`: a Hugging Face model as it comes, by its name or its folder."""

from __future__ import annotations

from storyend.sources.base import Loaded, LoadOptions, without_prefix
from storyend.storage import checkpoint


def from_hub(name: str, options: LoadOptions) -> Loaded:
    from storyend.models.untuned import untuned
    from storyend.sources.torch_models import UntunedModel, load_torch

    location = without_prefix(name)
    base = location if options.base is None else options.base
    folder = checkpoint.find(location)
    return load_torch(name, folder, options, lambda hardware: UntunedModel(name, untuned(base), hardware))
