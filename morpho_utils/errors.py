"""The errors that a user can act on. The command shows them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class MorphoError(ValueError):
    """Input that cannot be used. The message says what came, what was expected and what to do."""


class DataUnavailable(MorphoError):
    """An open cohort is not in the download cache and could not be fetched."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Name the choice closest to a misspelt word, or list the first twenty."""
    choices = list(choices)
    close = get_close_matches(word, choices, n=1)
    listed = ", ".join(choices[:20]) + (f" and {len(choices) - 20} more" if choices[20:] else "")
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {listed}."
