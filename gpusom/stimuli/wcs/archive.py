"""Read the WCS Data Archives of Cook, Kay and Regier, as downloaded."""

import csv
import difflib
import io
import unicodedata
import zipfile
import zlib
from collections.abc import Hashable
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from gpusom.errors import GpusomError, describe
from gpusom.io.files import AnyPath
from gpusom.stimuli import colours

LAB = ["lightness", "a", "b"]
CHIPS = 330
ANSWERS_FILE = "term.txt"
CHIPS_FILE = "cnum-vhcm-lab-new.txt"
PRIOR_FILE = "zkrt18_prior.npy"
INPUTS = (ANSWERS_FILE, CHIPS_FILE, PRIOR_FILE)  # the files that results depend on


def read_wcs(path: AnyPath) -> pd.DataFrame:
    """Every answer, as `language`, `speaker`, `chip` and `term`; the term is missing where there was no answer.

    `path` is the zip, the unpacked archive, or a folder that holds either.
    """
    table = _table(path, ANSWERS_FILE, {"language": int, "speaker": int, "chip": int, "term": str})
    return table.assign(term=table["term"].mask(table["term"].isin(["*", "?", ""])))


def read_chips(path: AnyPath) -> pd.DataFrame:
    """By chip number: its `row` and `col` on the 10 x 41 chart, and its CIELAB `lightness`, `a` and `b` under C.

    It needs cnum-vhcm-lab-new.txt, which is a download of its own, in or beside `path`.
    """
    columns = {"chip": int, "row": str, "col": int, "c": str, "h": str, "v": str} | dict.fromkeys(LAB, float)
    chips = _table(path, CHIPS_FILE, columns, skip=1).set_index("chip").sort_index()
    if list(chips.index) != list(range(1, CHIPS + 1)):
        raise GpusomError(f"{CHIPS_FILE} in {path} must list the chips 1 to {CHIPS}")
    return chips.assign(row=[ord(letter) - ord("A") for letter in chips["row"]])[["row", "col", *LAB]]


def chip_colours(path: AnyPath) -> np.ndarray:
    """[chip, 3] in sRGB."""
    return colours.munsell_to_rgb(read_chips(path)[LAB].to_numpy())


def read_languages(path: AnyPath) -> pd.Series:
    """Their names, by number."""
    names = _table(path, "lang.txt", {"language": int, "name": str}).set_index("language")["name"]
    # The archive writes a letter outside ASCII as its Mac Roman code, as in Cof{\x87}n.
    return names.str.replace(
        r"\{\\x([0-9A-F]{2})\}", lambda code: bytes.fromhex(code[1]).decode("mac_roman"), regex=True
    )


def language_number(path: AnyPath, language: str) -> int:
    """From a number or a name, in which case and accents do not count."""
    names = read_languages(path)
    numbers = {str(number): number for number in names.index} | dict(zip(map(_plain, names), names.index, strict=True))
    if _plain(language) in numbers:
        return int(numbers[_plain(language)])
    close = [name for name in names if _plain(language) in _plain(name)] or difflib.get_close_matches(language, names)
    hint = f"did you mean {' or '.join(close[:3])}?" if close else f"give a name, or a number from 1 to {len(names)}"
    raise GpusomError(f"the survey in {path} has no language {language}: {hint}")


def _plain(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.strip().casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def read_prior(path: AnyPath) -> np.ndarray:
    """[chip]: that of Zaslavsky, Kemp, Regier and Tishby (2018) if zkrt18_prior.npy is there, and else uniform."""
    content = _find(path, PRIOR_FILE)
    if content is None:
        return np.full(CHIPS, 1 / CHIPS)
    try:
        prior = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False).astype(float).ravel()
    except ValueError as error:
        raise GpusomError(f"cannot read {PRIOR_FILE} in {path}: {describe(error)}") from error
    if len(prior) != CHIPS or not (np.isfinite(prior) & (prior > 0)).all():
        raise GpusomError(f"{PRIOR_FILE} in {path} must hold {CHIPS} positive numbers")
    return prior / prior.sum()


def survey_stamp(path: AnyPath) -> Hashable:
    """A key for caches, which changes when one of the files does."""
    files = [file for name in INPUTS for file in _places(path, name)]
    return tuple((file.absolute(), file.stat().st_size, file.stat().st_mtime_ns) for file in files)


def _table(path: AnyPath, name: str, columns: dict[str, type], skip: int = 0) -> pd.DataFrame:
    if (content := _find(path, name)) is None:
        raise GpusomError(f"there is no {name} of the World Color Survey in {path}")
    try:
        return _parse(content, tuple(columns.items()), skip).copy()
    except ValueError as error:
        raise GpusomError(f"cannot read {name} in {path}: {describe(error)}") from error


@lru_cache(maxsize=4)
def _parse(content: bytes, columns: tuple[tuple[str, type], ...], skip: int) -> pd.DataFrame:
    kinds = dict(columns)
    options = {"sep": "\t", "quoting": csv.QUOTE_NONE, "na_filter": False, "encoding": "latin-1"}
    return pd.read_csv(
        io.BytesIO(content), names=list(kinds), usecols=range(len(kinds)), dtype=kinds, skiprows=skip, **options
    )  # type: ignore[call-overload]


def _find(path: AnyPath, name: str) -> bytes | None:
    for file in _places(path, name):
        if file.name == name:
            return file.read_bytes()
        try:
            with zipfile.ZipFile(file) as archive:
                for member in archive.namelist():
                    if member.rpartition("/")[2] == name:
                        return archive.read(member)
        except (zipfile.BadZipFile, zlib.error) as error:
            raise GpusomError(f"cannot read {file}: {describe(error)}") from error
    return None


def _places(place: AnyPath, name: str) -> list[Path]:
    """The files of this name and the zips that may hold one, in the order in which they are tried."""
    path = Path(place).expanduser()
    if not path.exists():
        raise GpusomError(f"{path} does not exist")
    folder = path.parent if path.is_file() else path
    loose = [*folder.glob(name), *folder.glob(f"*/{name}")]
    beside = list(path.resolve().parent.glob(name))
    if path.is_file():
        return [*filter(zipfile.is_zipfile, [path]), *loose, *beside]
    return loose or [*filter(zipfile.is_zipfile, sorted(folder.glob("*.zip"))), *beside]
