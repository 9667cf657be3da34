"""The errors that the library raises. Each message names the place, the cause and the remedy."""


class SpinBPError(Exception):
    """Base of every error that spinbp raises on purpose."""


class InputError(SpinBPError, ValueError):
    """A file, an array or an argument is malformed or ambiguous."""


class NoStateError(SpinBPError):
    """Forbidden entries and evidence leave no state."""

    def __init__(self, message: str = "no state agrees with the evidence and the forbidden entries; relax one") -> None:
        super().__init__(message)


class TooLargeError(SpinBPError):
    """The input passes a stated limit, or the answer needs more memory than is allowed."""
