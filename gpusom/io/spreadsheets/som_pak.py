"""The text of SOM_PAK's files: the number of features, and then rows of them, each with any labels."""

import re
from array import array
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gpusom.errors import GpusomError
from gpusom.io.spreadsheets.text import plain_name

START = re.compile(
    r"(?:\s*+#.*\n)*+\s*+(?P<features>[1-9][0-9]{0,5})(?P<map>[ \t]+(?i:hexa|rect)\b.*)?[ \t]*\n"
    r"(?:\s*+#.*\n)*+\s*+(?P<row>.*)"
)


class Entries(NamedTuple):
    header: list[str]
    values: np.ndarray  # [row, feature], with NaN for `x`
    labels: list[str | None]  # each row's, joined by spaces


def is_som_pak(text: str) -> bool:
    """A single column of numbers, which may start with a 1, is not."""
    start = START.match(text)
    return start is not None and bool(start["map"] or len(start["row"].split()) >= max(2, int(start["features"])))


def parse(text: str, path: Path) -> Entries:
    split = ((number, line.split()) for number, line in enumerate(text.split("\n"), 1))
    lines = ((number, cells) for number, cells in split if cells and not cells[0].startswith("#"))
    _, header = next(lines, (0, [""]))
    if not re.fullmatch("[1-9][0-9]{0,8}", header[0]):
        raise GpusomError(f"{path} must start with the number of features")
    features = int(header[0])
    values = array("d")  # a list for each row would make every round of garbage collection longer
    labels: list[str | None] = []
    for number, cells in lines:
        try:
            values.extend([np.nan if cell in ("x", "X") else float(cell) for cell in cells[:features]])
        except ValueError:
            cells = []
        if len(cells) < features:
            raise GpusomError(f"{path}, line {number}: it needs {features} numbers, with x for a missing one")
        labels.append(_label(cells[features:]) if len(cells) > features else None)
    return Entries([cell.lower() for cell in header], np.array(values).reshape(len(labels), features), labels)


def _label(cells: list[str]) -> str | None:
    return plain_name(" ".join(cells).partition("#")[0]) or None
