"""The base of every config: frozen, and strict about its keys."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from storyend.errors import StoryEndError, suggest

# Lets a list be typed as `nsubj,obj` or `[nsubj, obj]`, since a shell eats the quotes.
LISTED = BeforeValidator(lambda value: re.findall(r"[^\[\]\s,]+", value) if isinstance(value, str) else value)


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
        coerce_numbers_to_str=True,
        serialize_by_alias=True,
    )

    @classmethod
    def names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def given(cls, options: Mapping[str, Any]) -> Self:
        """As `of`, where `None` stands for the default."""
        return cls.of({key: value for key, value in options.items() if value is not None})

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Validates a user's values, with an error that is the user's to fix."""
        refuse_unknown(values, cls.names())
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            fault = error.errors()[0]
            reason = fault["msg"].removeprefix("Value error, ")
            if not fault["loc"]:
                raise StoryEndError(reason) from error
            raise StoryEndError(f"{fault['loc'][0]} cannot be {fault['input']!r}. {reason}.") from error


def refuse_unknown(keys: Iterable[str], known: Iterable[str]) -> None:
    names = list(known)
    for key in keys:
        if key not in names:
            raise StoryEndError(f"there is no setting named {key}. {suggest(key, names)}")
