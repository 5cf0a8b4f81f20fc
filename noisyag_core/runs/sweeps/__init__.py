"""Grids of runs, and what they show when they are set side by side."""
