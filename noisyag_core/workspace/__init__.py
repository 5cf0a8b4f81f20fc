"""The folder that holds all state: its files, its jobs and who may use them."""
