"""The errors that a user is meant to read."""


class InputError(ValueError):
    """A mistake in what the user gave. The message names the cause and the remedy."""


class JobError(RuntimeError):
    """Work that was accepted and then could not be finished."""
