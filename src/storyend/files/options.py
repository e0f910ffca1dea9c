"""The flags that settle how a file is read, where its content does not."""

from __future__ import annotations

from storyend.errors import StoryEndError
from storyend.keywords import LastSentence, Layout
from storyend.settings import Settings

TEXT_LAYOUTS = ("lines", "paragraphs", "sections", "single")


class ReadOptions(Settings):
    layout: Layout | None = None
    story_column: list[str] | str | None = None
    ending_column: str | None = None
    id_column: str | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    last_sentence: LastSentence | None = None
    skip_bad: bool = False

    @property
    def story_columns(self) -> list[str]:
        """The columns that were named as holding the story, in order."""
        if isinstance(self.story_column, str):
            return [self.story_column]
        return self.story_column or []


def skip_or_stop(place: str, error: StoryEndError, options: ReadOptions) -> str:
    """What to report of a bad row that is skipped. Without `skip_bad`, the run stops here."""
    if not options.skip_bad:
        cause = str(error).removesuffix(".")
        raise StoryEndError(f"{place}: {cause}, or pass --skip-bad to leave such rows out.") from error
    return f"{place}: {error}"
