"""The dashboard's shell, and the widgets that its pages share."""

from pathlib import Path

SHELL = Path(__file__).with_name("shell.py")
