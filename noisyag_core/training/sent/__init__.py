"""SENT (arXiv 2212.13767): the signals, the selector and its threshold."""
