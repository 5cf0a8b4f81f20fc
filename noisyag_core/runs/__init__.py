"""Training runs as a user sees them: starting, following, reading and using one."""
