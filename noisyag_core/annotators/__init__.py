"""Who disagrees, about which classes, and how much."""
