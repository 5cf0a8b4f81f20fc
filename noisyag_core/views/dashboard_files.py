"""Where `app.py`, `pages/` and `.streamlit/` are."""

from pathlib import Path


def dashboard_folder() -> Path:
    """Inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / "dashboard" if (package / "dashboard").exists() else package.parent
