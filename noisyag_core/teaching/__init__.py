"""A guided lesson on label noise, and everything that a class needs to have ready."""
