"""Whether the mistakes depend on the text."""
