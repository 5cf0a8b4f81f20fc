"""`noisyag app`."""

import os
import sys
import tomllib
from typing import Annotated

from typer import Option

from noisyag_core.dashboard_files import dashboard_folder


def app(
    port: Annotated[
        int | None, Option(min=1, max=65535, help="Default: 8501, or the next free.")
    ] = None,
    browser: Annotated[bool, Option(help="Open the dashboard in a browser.")] = True,
) -> None:
    """Open the dashboard."""
    folder = dashboard_folder()
    config = tomllib.loads((folder / ".streamlit" / "config.toml").read_text())
    config["server"] |= {"headless": not browser, **({"port": port} if port else {})}
    command = [
        sys.executable,
        "-P",
        "-m",
        "streamlit",
        "run",
        str(folder / "app.py"),
        *_flags(config),
    ]
    os.execv(sys.executable, command)


def _flags(config: dict[str, object], prefix: str = "--") -> list[str]:
    """The config as flags, which hold wherever the command is run from."""
    flags = []
    for name, value in config.items():
        if isinstance(value, dict):
            flags += _flags(value, f"{prefix}{name}.")
        else:
            flags += [
                f"{prefix}{name}={v}" for v in (value if isinstance(value, list) else [value])
            ]
    return flags
