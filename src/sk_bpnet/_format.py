"""The number that marks the format of our pickles."""

from typing import Any

# Format 1, of release 0.1.0, carries no mark.
FORMAT = 3


def marked(state: dict[str, Any]) -> dict[str, Any]:
    """Return an estimator's state with the mark."""
    return state | {"_format": FORMAT}


def unmarked(stored: dict[str, Any]) -> tuple[dict[str, Any], int]:
    """Return a stored state without its mark, and its format; refuse a newer one."""
    state = dict(stored)
    number = state.pop("_format", 1)
    if number > FORMAT:
        raise ValueError(
            f"This model was stored in format {number} by a newer sk-bpnet, and this release "
            f"reads formats up to {FORMAT}. Upgrade sk-bpnet."
        )
    return state, number
