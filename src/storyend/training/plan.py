"""Resolves a run's settings."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from storyend.models.base import Model
from storyend.settings import Settings, refuse_unknown
from storyend.training.settings import Training


def split_settings(
    architecture: type[Model], values: Mapping[str, Any], inherited: Mapping[str, Any]
) -> tuple[Settings, Training]:
    """Splits the user's `values` into the config of `architecture` and the training settings.

    `inherited` is the config of the model that is being fine-tuned, if any. `values` override it.
    """
    config_keys = architecture.Config.names()
    refuse_unknown(values, [*config_keys, *Training.names()])
    config_values = dict(inherited)
    training_values = dict(architecture.training_defaults)
    for key, value in values.items():
        plain_value = os.fspath(value) if isinstance(value, Path) else value
        if key in config_keys:
            config_values[key] = plain_value
        else:
            training_values[key] = plain_value
    return architecture.Config.of(config_values), Training.of(training_values)
