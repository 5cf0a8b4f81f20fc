"""`wn`: no noise handling."""

from noisyag_core.training.methods.base import Method


class CrossEntropy(Method):
    capturable = True
