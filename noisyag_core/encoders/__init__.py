"""Pretrained transformers: their names, their tokens, and a fast way to run them."""
