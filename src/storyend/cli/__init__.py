"""The `storyend` command: parses the request, and calls the API."""

from storyend.cli.app import main

__all__ = ["main"]
