"""Moved to `predict`."""

from noisyag_core.runs.predict import predict_in_subprocess as predict_aside

__all__ = ["predict_aside"]
