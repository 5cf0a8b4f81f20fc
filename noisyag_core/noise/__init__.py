"""Label sets, synthetic noise and transition matrices."""
