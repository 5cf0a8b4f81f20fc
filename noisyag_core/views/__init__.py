"""Words and pictures: the command, the dashboard, the charts and the report."""
