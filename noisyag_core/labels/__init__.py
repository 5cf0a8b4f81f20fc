"""Label sets, what they are scored against, a reviewer's decisions and the splits."""
