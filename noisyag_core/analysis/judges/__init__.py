"""Models as annotators. Each question about them has a file, and `analyse` asks them all."""
