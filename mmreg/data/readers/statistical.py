"""The data files of Stata and SAS, which pandas reads."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mmreg.data.readers.files import open_binary, suffix
from mmreg.data.readers.table import Table, as_text
from mmreg.errors import InputError


def read_statistical(path: Path, format: str, encoding: str) -> Table:
    """A Stata value that has a label is read as that label. Only SAS's files need `encoding`."""
    with open_binary(path) as stream:
        try:
            if format == "stata":
                frame = pd.read_stata(stream)
            else:
                frame = pd.read_sas(stream, format="xport" if suffix(path) == ".xpt" else "sas7bdat", encoding=encoding)
        except MemoryError:
            raise
        except UnicodeError as error:
            raise InputError(f"The texts of {path} aren't {encoding}. Set encoding, such as cp1252.") from error
        except Exception as error:  # pandas lets through whatever a damaged file causes
            raise InputError(f"Can't read {path} as {format}: {' '.join(str(error).split())[:300]}") from error
    columns = [map(_cell_text, column.array) for _, column in frame.items()]
    return Table(list(map(str, frame.columns)), map(list, zip(*columns, strict=True)))


def _cell_text(cell: Any) -> str:
    if pd.isna(cell):
        return ""
    if not isinstance(cell, float | np.floating):
        return as_text(cell)
    # pandas reads the 0 of a SAS transport file as the least number of that format, about 5e-79.
    is_whole = float(cell).is_integer() or abs(float(cell)) < 1e-78
    return as_text(int(cell) if is_whole else cell)
