"""Ways to train on noisy labels. Each has one file here and one line in `registry.py`."""
