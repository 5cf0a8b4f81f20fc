"""Which build of torch fits this machine's NVIDIA card.

`start.py` runs this file before anything is installed, so it imports only the standard library.
"""

import subprocess
from typing import NamedTuple

INDEX = "https://download.pytorch.org/whl/"
"""PyTorch's own package indexes, each of which ends in the name of a build."""


class Card(NamedTuple):
    """An NVIDIA card. `build` is that of torch for it, or "cpu" if it or its driver is too old."""

    name: str
    build: str


def build_for(driver: float, capability: float) -> str:
    """Return the newest build that runs on a driver's major version and a compute capability.

    The limits are those of the CUDA support matrix in PyTorch's RELEASE.md, for torch 2.13.
    """
    if driver >= 580 and capability >= 7.5:
        return "cu130"
    return "cu126" if driver >= 525 and 5 <= capability < 10 else "cpu"


def nvidia_card() -> Card | None:
    """Return the first card that NVIDIA's driver lists, if there is a driver and it answers."""
    query = ["nvidia-smi", "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"]
    try:
        listed = subprocess.check_output(query, errors="replace", timeout=60)
        name, driver, capability = listed.partition("\n")[0].rsplit(",", 2)
        return Card(name, build_for(float(driver.partition(".")[0]), float(capability)))
    except (OSError, ValueError, subprocess.SubprocessError):
        return None


if __name__ == "__main__":
    print(card.build if (card := nvidia_card()) else "cpu", INDEX)
