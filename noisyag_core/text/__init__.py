"""From texts to vectors: TF-IDF, pretrained encoders and their fast path."""
