"""A list of texts that was saved as one text, as pandas and `print` do."""

from __future__ import annotations

import ast
import json
import re
from contextlib import suppress

_STRING = re.compile(r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'""")
# NumPy prints no commas, and Python would join such strings into one.
_LIST = re.compile(rf"\s*\[(?:\s*(?:{_STRING.pattern})\s*+,?)++\s*\]\s*")


def parse_printed_list(value: object) -> object:
    """The list that `value` spells out, or else `value`."""
    if not (isinstance(value, str) and _LIST.fullmatch(value)):
        return value
    with suppress(ValueError):
        return json.loads(value)
    with suppress(ValueError, SyntaxError):
        return [ast.literal_eval(string) for string in _STRING.findall(value)]
    return value
