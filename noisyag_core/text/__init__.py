"""From texts to vectors: TF-IDF, pretrained encoders and their fast path."""

FIELD_BREAK = "\n\u2063\n"
"""Joins the texts of an item that has several, such as a premise and a hypothesis."""
