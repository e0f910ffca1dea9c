"""The user's own modules, which `--plugin` names."""

from __future__ import annotations

from collections.abc import Iterable
from importlib import import_module

from storyend.errors import StoryEndError


def import_plugins(modules: Iterable[str]) -> None:
    """Runs each module, which may add entries to storyend's tables."""
    for module in sorted(modules):
        try:
            import_module(module)
        except (ImportError, ValueError, TypeError) as error:
            raise StoryEndError(
                f"the plugin {module} cannot be imported ({error}). Install its package, or check the name."
            ) from error
