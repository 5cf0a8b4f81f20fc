"""Moved to `ui`."""

from noisyag_core.views.ui import dashboard_folder

__all__ = ["dashboard_folder"]
