"""A dataset and a label set in, one frozen result out."""
