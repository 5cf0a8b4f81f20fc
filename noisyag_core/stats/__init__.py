"""Statistics of label noise: arrays in, arrays out. No workspace, no dataset and no torch."""
