"""Stata files, whose value labels become the names of the classes."""

import struct
from typing import BinaryIO

import pandas as pd

from noisyag_core.importing.spec import ImportSpec
from noisyag_core.importing.table import Table, from_frame


def read_stata(file: BinaryIO, said: ImportSpec) -> dict[str, Table]:
    try:
        frame = pd.read_stata(file)
    except (ValueError, KeyError, struct.error) as error:
        raise OSError(" ".join(str(error).split())[:200]) from error
    return {"": from_frame(frame)}
