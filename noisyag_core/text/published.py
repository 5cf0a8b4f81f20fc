"""Moved to `encoders`."""

from noisyag_core.text.encoders import recipe_of

__all__ = ["recipe_of"]
