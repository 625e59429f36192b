"""The columns of a table that are colours."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gpusom.errors import GpusomError
from gpusom.io.spreadsheets.columns import HEX_COLOUR, matching, mostly, numbers
from gpusom.stimuli import colours

SPACES = {
    ("r", "g", "b"): "rgb",
    ("red", "green", "blue"): "rgb",
    ("l", "a", "b"): "lab",
    ("l*", "a*", "b*"): "lab",
    ("l.", "a.", "b."): "lab",  # what R makes of the stars
    ("l_star", "a_star", "b_star"): "lab",
    ("lstar", "astar", "bstar"): "lab",
    ("lab_l", "lab_a", "lab_b"): "lab",
    ("lightness", "a", "b"): "lab",
}


def is_hex(column: pd.Series) -> bool:
    return column.dtype.kind not in "iufb" and mostly(column, HEX_COLOUR)


def colour_columns(table: pd.DataFrame, names: Sequence[str]) -> tuple[list[str], str] | None:
    """These columns in the order of their channels, and their notation, if a colour is all that they are."""
    if len(names) == 1 and is_hex(table[names[0]]):
        return list(names), "hex"
    return next(((list(usual), space) for usual, space in SPACES.items() if sorted(usual) == sorted(names)), None)


def channels(table: pd.DataFrame, notation: str, path: Path) -> np.ndarray:
    """[row, 3], with NaN for a missing cell."""
    if notation != "hex":
        return numbers(table, path)
    codes = matching(table.iloc[:, 0], HEX_COLOUR, "a colour such as #ff8800", path)
    digits = codes.fillna("#000000").str.replace("^#(.)(.)(.)$", r"#\1\1\2\2\3\3", regex=True).str.slice(1, 7)
    values = np.frombuffer(bytes.fromhex("".join(digits.tolist())), np.uint8).reshape(-1, 3) / 255
    values[codes.isna().to_numpy()] = np.nan
    return values


def as_rgb(values: np.ndarray, notation: str, path: Path) -> tuple[np.ndarray, str]:
    """[row, 3] in sRGB, and the space that the values were in."""
    if notation == "lab":
        lightness = values[:, 0]
        if lightness.min() < 0 or lightness.max() > 100.5 or abs(values).max() > 200:
            raise GpusomError(
                f"{path}: as a colour, L lies from 0 to 100, and a and b within ±200; "
                "rename these columns if they are something else"
            )
        space = "oklab" if lightness.max() <= 1.005 and abs(values[:, 1:]).max() <= 0.5 else "lab"
        return colours.to_rgb(values, space), space
    low = values.min()
    high = values.max()
    if low < 0 or high > 255 or (high > 1 and (values % 1 > 0).any()):
        raise GpusomError(
            f"{path}: r, g and b must lie from 0 to 1, or be whole numbers to 255; they span {low:g} to {high:g}"
        )
    return (values / (255 if high > 1 else 1)).astype(np.float32), "rgb"
