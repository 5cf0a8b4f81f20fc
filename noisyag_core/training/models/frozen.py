"""Moved to `heads`."""

from noisyag_core.training.models.heads import FrozenBackbone

__all__ = ["FrozenBackbone"]
