"""Moved to `job`."""

from noisyag_core.workspace.jobs.job import KINDS, load

__all__ = ["KINDS", "load"]
