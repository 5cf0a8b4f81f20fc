"""Datasets: the one type that every reader produces, and where it is kept."""
