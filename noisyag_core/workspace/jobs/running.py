"""Moved to `job`."""

from noisyag_core.workspace.jobs.job import Cancelled, RunningJob

__all__ = ["Cancelled", "RunningJob"]
