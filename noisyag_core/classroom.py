"""What a process may do when it serves a class. The core asks here before it acts."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

from noisyag_core.errors import InputError

VARIABLE = "NOISYAG_CLASSROOM"
"""Holds the names of the served datasets. Only the server has it, and never a worker."""
SEEDS = range(10)
"""Those on a visitor's slider. They are few, so that they can be prepared and shared."""


def is_on() -> bool:
    return VARIABLE in os.environ


def environment(datasets: Iterable[str]) -> dict[str, str]:
    return {VARIABLE: json.dumps([*dict.fromkeys(datasets)])}


def served(datasets: list[str]) -> list[str]:
    """Those of the datasets that this process may show."""
    return [n for n in json.loads(os.environ[VARIABLE]) if n in datasets] if is_on() else datasets


def forbid(action: str) -> None:
    if is_on():
        raise InputError(f"In the classroom, visitors cannot {action}. Ask the lecturer.")


def check_job(request: Mapping[str, Any]) -> None:
    """Refuse to make or queue any job but a visitor's own small run."""
    if not (request.get("visitor") and served([request["data"]])):
        forbid("start or resume this work")
