"""Turns a failed download into its true cause and a remedy."""

from __future__ import annotations

from pathlib import Path

from storyend.errors import StoryEndError

_REFUSALS = (401, 403, 404)


class HubRefused(StoryEndError):
    """The Hub has no such model or revision, or will not give it to this user."""


class HubUnreachable(StoryEndError):
    """The Hub did not answer, or answered that it cannot serve anything now."""


def explained(error: BaseException, name: str, revision: str | None, cache: Path) -> StoryEndError:
    """The error to raise for one of `huggingface_hub`'s, which hides the cause under errors of its own."""
    from httpx2 import TransportError
    from huggingface_hub import errors

    elsewhere = f"run `hf download {name} --local-dir DIR` elsewhere, and name that folder with hf:DIR or --base DIR"
    unreachable = f"{name} is not downloaded whole, and Hugging Face cannot be reached"
    for cause in _causes(error):
        status = cause.response.status_code if isinstance(cause, errors.HfHubHTTPError) else None
        if isinstance(cause, errors.RevisionNotFoundError):
            return HubRefused(f"{name} has no revision {revision or 'main'}. Set revision to a branch, tag or commit.")
        if isinstance(cause, errors.GatedRepoError):
            return HubRefused(f"{name} is gated. Accept its terms on Hugging Face, and run `hf auth login`.")
        if isinstance(cause, errors.HFValidationError) or status in _REFUSALS:
            wanted = f"{name} at revision {revision}" if revision else name
            return HubRefused(
                f"{wanted or 'an empty name'} is neither a folder nor a model that Hugging Face will give. "
                "Check its name, as in hf:openai-community/gpt2; for a private model, run `hf auth login`."
            )
        if status is not None:
            return HubUnreachable(f"{unreachable} (it answers with status {status}). Try again later; or {elsewhere}.")
        if isinstance(cause, errors.OfflineModeIsEnabled):
            return HubUnreachable(
                f"{unreachable}, because HF_HUB_OFFLINE is set. Connect to the network once without it; or {elsewhere}."
            )
        if isinstance(cause, TransportError | ConnectionError | TimeoutError):
            return HubUnreachable(f"{unreachable} ({_brief(cause)}). Connect to the network once; or {elsewhere}.")
        if isinstance(cause, OSError) and cause.errno:
            return StoryEndError(
                f"{name} cannot be stored in the cache {cache} ({cause.strerror}). "
                "Free some space there, or set HF_HUB_CACHE to a folder that you can write to."
            )
    return StoryEndError(f"the download of {name} failed ({_brief(error)}). Try again; or {elsewhere}.")


def _causes(error: BaseException) -> list[BaseException]:
    causes = [error]
    while (cause := causes[-1].__cause__) and cause not in causes:
        causes.append(cause)
    return causes


def _brief(error: BaseException) -> str:
    return " ".join(str(error).split())[:140] or type(error).__name__
