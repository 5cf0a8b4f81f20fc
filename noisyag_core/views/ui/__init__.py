"""The dashboard's shell, and the widgets that its pages share."""

from pathlib import Path

SHELL = Path(__file__).parent / "shell" / "__main__.py"


def dashboard_folder() -> Path:
    """Return the folder of `app.py`, `pages/` and `.streamlit/`: inside a wheel's package, or
    beside it.
    """
    package = Path(__file__).parents[2]
    return package / "dashboard" if (package / "dashboard").exists() else package.parent
