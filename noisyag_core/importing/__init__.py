"""From the files that users have to the labels in them."""
