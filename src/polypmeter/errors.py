"""Errors whose message is meant for the user: one line, with the cause and, where there is one, the remedy."""

from pathlib import Path


class PolypmeterError(Exception):
    """Base of every error that polypmeter raises on purpose."""


class UsageError(PolypmeterError, ValueError):
    """The call is wrong: an argument, a recipe, or a model or lens that cannot be used."""


class InputError(PolypmeterError):
    """One input file cannot be used. Other inputs are not affected."""

    def __init__(self, path: Path | str, cause: str) -> None:
        super().__init__(path, cause)
        self.path = Path(path)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"
