"""What labels are scored against where gold is scarce: a consensus, or a model's estimate."""
