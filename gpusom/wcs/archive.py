"""Read the WCS Data Archives of Cook, Kay and Regier, as downloaded."""

import csv
import io
import zipfile
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from gpusom import colours
from gpusom.errors import GpusomError, describe
from gpusom.files import Place

LAB = ["lightness", "a", "b"]
CHIPS = 330


def read_wcs(path: Place) -> pd.DataFrame:
    """Every answer, as `language`, `speaker`, `chip` and `term`; the term is missing where there was no answer.

    `path` is the zip, the unpacked archive, or a folder that holds either.
    """
    table = _table(path, "term.txt", {"language": int, "speaker": int, "chip": int, "term": str})
    return table.assign(term=table["term"].mask(table["term"].isin(["*", "?", ""])))


def read_chips(path: Place) -> pd.DataFrame:
    """By chip number: its `row` and `col` on the 10 x 41 chart, and its CIELAB `lightness`, `a` and `b`.

    It needs cnum-vhcm-lab-new.txt, which is a download of its own, in or beside `path`.
    """
    columns = {"chip": int, "row": str, "col": int, "c": str, "h": str, "v": str} | dict.fromkeys(LAB, float)
    chips = _table(path, "cnum-vhcm-lab-new.txt", columns, skip=1).set_index("chip").sort_index()
    if list(chips.index) != list(range(1, CHIPS + 1)):
        raise GpusomError(f"cnum-vhcm-lab-new.txt in {path} must list the chips 1 to {CHIPS}")
    return chips.assign(row=[ord(letter) - ord("A") for letter in chips["row"]])[["row", "col", *LAB]]


def chip_colours(path: Place) -> np.ndarray:
    """[chip, 3] in sRGB."""
    return colours.to_rgb(read_chips(path)[LAB].to_numpy(), "lab")


def read_languages(path: Place) -> pd.Series:
    """Their names, by number."""
    return _table(path, "lang.txt", {"language": int, "name": str}).set_index("language")["name"]


def read_prior(path: Place) -> np.ndarray:
    """[chip]: that of Zaslavsky, Kemp, Regier and Tishby (2018) if zkrt18_prior.npy is there, and else uniform."""
    content = _find(Path(path).expanduser(), "zkrt18_prior.npy")
    prior = np.ones(CHIPS) if content is None else np.load(io.BytesIO(content), allow_pickle=False).ravel()
    return prior / prior.sum()


def _table(path: Place, name: str, columns: dict[str, type], skip: int = 0) -> pd.DataFrame:
    if (content := _find(Path(path).expanduser(), name)) is None:
        raise GpusomError(f"there is no {name} of the World Color Survey in {path}")
    try:
        return _parse(content, tuple(columns.items()), skip).copy()
    except ValueError as error:
        raise GpusomError(f"cannot read {name} in {path}: {describe(error)}") from error


@lru_cache(maxsize=4)
def _parse(content: bytes, columns: tuple[tuple[str, type], ...], skip: int) -> pd.DataFrame:
    kinds, options = dict(columns), {"sep": "\t", "quoting": csv.QUOTE_NONE, "na_filter": False, "encoding": "latin-1"}
    return pd.read_csv(
        io.BytesIO(content), names=list(kinds), usecols=range(len(kinds)), dtype=kinds, skiprows=skip, **options
    )  # type: ignore[call-overload]


def _find(path: Path, name: str) -> bytes | None:
    if not path.exists():
        raise GpusomError(f"{path} does not exist")
    folder = path.parent if path.is_file() else path
    loose = [*folder.glob(name), *folder.glob(f"*/{name}")]
    for archive in [path] if path.is_file() else [] if loose else sorted(folder.glob("*.zip")):
        if zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as zipped:
                for member in zipped.namelist():
                    if member.rpartition("/")[2] == name:
                        return zipped.read(member)
    loose += path.resolve().parent.glob(name)
    return loose[0].read_bytes() if loose else None
