"""Models, methods and the loop that trains them on texts."""
