"""The released name of `storyend.options.Request`, which users' own architectures import from here."""

from storyend.options import Request

Decoding = Request
