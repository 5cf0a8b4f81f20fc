"""One vector for each item, from TF-IDF or from a pretrained encoder."""
