"""The errors that a user is meant to read."""

from noisyag_core.notes import Voice, said


class UserError(Exception):
    """Its message is a sentence, or a `Note` where the remedy differs from view to view."""

    def __str__(self) -> str:
        return self.said("python")

    def said(self, voice: Voice) -> str:
        return said(self.args[0], voice)


class InputError(UserError, ValueError):
    """A mistake in what the user gave. The message names the cause and the remedy."""


class JobError(UserError, RuntimeError):
    """Work that was accepted and then could not be finished."""
