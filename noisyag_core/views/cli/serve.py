"""`noisyag app`."""

import os
import socket
import subprocess
import sys
import tomllib
from typing import Annotated, Any

from typer import Argument, Option

from noisyag_core.errors import InputError
from noisyag_core.views.ui import dashboard_folder
from noisyag_core.wording import quoted

_EVERY_ADDRESS = ("0.0.0.0", "::")


def app(
    more: Annotated[list[str] | None, Argument(hidden=True, metavar="DATA")] = None,
    port: Annotated[
        int | None, Option(min=1, max=65535, help="Default: 8501, or the next free.")
    ] = None,
    browser: Annotated[bool, Option(help="Open the dashboard in a browser.")] = True,
    classroom: Annotated[
        list[str] | None,
        Option(metavar="DATA...", help="Serve only these datasets, to a class."),
    ] = None,
    labels: Annotated[
        list[str] | None,
        Option(metavar="SET", help="Also serve this saved label set, or reviewed:SET the review."),
    ] = None,
    host: Annotated[
        str | None, Option(metavar="ADDRESS", help="Where a classroom listens. Default: 127.0.0.1.")
    ] = None,
) -> None:
    """Open the dashboard."""
    if not classroom and host is not None:
        raise InputError("The full app has no login, so --host needs --classroom DATA. Add that.")
    if not classroom and labels:
        raise InputError("The full app shows every label set, so --labels needs --classroom DATA.")
    if not classroom and more:
        raise InputError(f"{quoted(more[0])} follows no flag. Put --classroom before it.")
    from noisyag_core.workspace.jobs.queue import DASHBOARD

    folder, environment = dashboard_folder(), os.environ | {DASHBOARD: str(os.getpid())}
    config = tomllib.loads((folder / ".streamlit" / "config.toml").read_text(encoding="utf-8"))
    config["server"] |= {"headless": not browser, **({"port": port} if port else {})}
    if classroom:
        from noisyag_core.teaching.classroom import served

        environment |= served([*classroom, *(more or ())], labels or ())
        _for_visitors(config, host or "")
    command = [sys.executable, "-P", "-m", "streamlit", "run", str(folder / "app.py")]
    command += _flags(config)
    if sys.platform == "win32":  # It cannot replace a process, so this one waits.
        sys.exit(subprocess.run(command, env=environment).returncode)
    os.execve(sys.executable, command, environment)


def _for_visitors(config: dict[str, Any], host: str) -> None:
    host = host.strip() or config["server"]["address"]
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, 0), family=family).close()
    except (OSError, UnicodeError, TypeError):
        raise InputError(
            f"{quoted(host)} is no address of this machine. Give its address on the room's network."
        ) from None
    everywhere = host in _EVERY_ADDRESS
    known = ["*"] if everywhere else [*config["server"]["allowedHosts"], host]
    config["server"] |= {"address": host, "allowedHosts": known, "maxWidgetStateSize": 1}
    config["client"]["showErrorDetails"] = "none"
    if everywhere:  # Otherwise Streamlit asks the internet for this machine's address.
        config["browser"]["serverAddress"] = socket.gethostname()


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
