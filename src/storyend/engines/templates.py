"""Chat templates."""

from __future__ import annotations

import re
from datetime import date

_FIXED_DATE = date(2025, 7, 1)
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")


def with_fixed_date(template: str) -> str:
    """Some templates put today's date in the prompt, which would change a seed's endings from day to day."""
    return _TODAY.sub(lambda match: repr(_FIXED_DATE.strftime(match[2])), template)


def with_thinking_closed(prompt: str) -> str:
    """Some templates open `<think>` whatever they are told, and the reply would then begin with reasoning."""
    if prompt.rstrip().endswith("<think>"):
        return prompt + "\n</think>\n\n"
    return prompt
