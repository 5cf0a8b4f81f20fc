"""Finding the labels that are worth a person's time."""
