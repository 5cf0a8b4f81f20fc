"""A project: a dataset with its versions, its checks and its saved label sets, as one thing."""
