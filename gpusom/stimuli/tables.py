"""Stimuli from a user's table."""

import logging
import re
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from gpusom import held_data
from gpusom.errors import GpusomError
from gpusom.settings import Stimuli
from gpusom.spreadsheets import is_numeric, numbers, read_table
from gpusom.stimuli.palette import Palette, as_rgb, corner_of, digest_of_rows, of_colours, rgb_order, shuffled

log = logging.getLogger("gpusom")
FEWEST_ROWS, MOST_FEATURES, MOST_LABELS = 8, 10_000, 1000
IS_MISSING = "is missing; stimuli.missing=drop leaves such rows out"
INDEX = r"unnamed.*|index|id|row|no\.?|nr\.?|#"


def table(settings: Stimuli) -> Palette:
    if held_data.is_held(settings.path):
        return _read(settings, None)
    path = Path(str(settings.path)).expanduser()
    if not path.is_file():
        raise GpusomError(f"stimuli.path: {path} is not a file")
    return _read(settings, (path.resolve(), path.stat().st_mtime_ns, path.stat().st_size))


@lru_cache(maxsize=4)
def _read(settings: Stimuli, stamp: object) -> Palette:
    path = Path(str(settings.path)).expanduser()
    label, frequency = (
        (given or usual).lower() for given, usual in ((settings.label, "label"), (settings.frequency, "frequency"))
    )
    known = [label, frequency, *(name.lower() for name in settings.columns)]
    cells = read_table(path, known) if stamp else held_data.held(str(settings.path))
    for name in (settings.label, settings.frequency, *settings.columns):
        if name and name.lower() not in cells:
            raise GpusomError(f"{path} has no column {name!r}, only {', '.join(cells.columns[:30])}")
    names = known[2:] or _features(cells.drop(columns=[label, frequency], errors="ignore"), path)
    values = numbers(cells[names + [frequency] * (frequency in cells)], path)
    usable = _usable(values, [*names, frequency], frequency in cells, settings, path)
    if label in cells and (blank := (cells[label].astype("string").fillna("") == "").to_numpy(bool)).any():
        if settings.missing == "refuse":
            raise GpusomError(f"{path}: the value in column {label!r}, data row {blank.argmax() + 1}, {IS_MISSING}")
        usable &= ~blank
    if usable.sum() < FEWEST_ROWS:
        raise GpusomError(f"{path} has too few rows: {usable.sum()} are usable, and {FEWEST_ROWS} are needed")
    order = np.flatnonzero(usable)[shuffled(int(usable.sum())).numpy()]
    fields: dict = {}
    if frequency in cells:
        shares = values[order, -1] / values[order, -1].sum()
        repeats = np.rint(shares * max(1 << 16, min(16 * len(order), 1 << 23))).astype(np.int64).clip(min=1)
        order, fields["copies"] = order.repeat(repeats), torch.from_numpy(np.concatenate([[0], repeats.cumsum()]))
    if label in cells:
        labels, fields["names"] = _labels(cells[label].where(usable), path)
        fields |= {"labels": torch.from_numpy(labels[order]), "categories": len(fields["names"])}
    del cells
    values = values[:, : len(names)]
    if channels := rgb_order(names):
        rgb = as_rgb(values[:, channels], path)[order]
        digest = digest_of_rows(torch.from_numpy(rgb), fields.get("labels", torch.zeros(0)))
        return of_colours(torch.from_numpy(rgb), settings, digest=digest, **fields)
    if settings.space != "auto" or settings.colour_blind:
        raise GpusomError(
            f"stimuli.space and stimuli.colour_blind need the features r, g and b alone, "
            f"and {path} has {', '.join(names[:9])}; stimuli.columns picks them"
        )
    centre, side = _cube(values if usable.all() else values[usable], settings.scale)
    rows = torch.from_numpy(((values - centre) / side + 0.5).astype(np.float32)[order])
    fields = {"labels": corner_of(rows)} | fields
    return Palette(
        rows,
        features=names,
        space=None,
        centre=list(centre),
        side=list(side),
        digest=digest_of_rows(rows, fields["labels"]),
        **fields,
    )


def _features(cells: pd.DataFrame, path: Path) -> list[str]:
    """The numeric columns, less any that only numbers the rows."""

    def is_index(place: int, name: str) -> bool:
        if re.fullmatch(INDEX, name) and (place == 0 or not name.startswith("unnamed")):
            return True
        first = pd.to_numeric(cells[name].head(1000), errors="coerce").to_numpy(float, na_value=np.nan)
        return place == 0 and cells.shape[1] > 1 and first[0] in (0, 1) and bool((np.diff(first) == 1).all())

    names = [name for place, name in enumerate(cells.columns) if is_numeric(cells[name]) and not is_index(place, name)]
    if not 0 < len(names) <= MOST_FEATURES:
        raise GpusomError(f"{path} needs from 1 to {MOST_FEATURES:,} columns of numbers, and has {len(names):,}")
    if others := [name for name in cells.columns if name not in names]:
        used, unused = (", ".join(some[:30]) + ", …" * (len(some) > 30) for some in (names, others))
        log.info("Features: %s. Not used as features: %s. stimuli.columns can name them.", used, unused)
    return names


def _usable(values: np.ndarray, names: list[str], weighted: bool, settings: Stimuli, path: Path) -> np.ndarray:
    gaps = np.isnan(values)
    problems = [(np.abs(values) > 1e15, "is not finite, or beyond ±1e15")]
    problems += [(gaps, IS_MISSING)] * (settings.missing == "refuse")
    problems += [((values < 0) & (np.arange(values.shape[1]) == len(names) - 1), "is negative")] * weighted
    for wrong, what in problems:
        if wrong.any():
            row, column = np.unravel_index(wrong.argmax(), wrong.shape)
            raise GpusomError(f"{path}: the value in column {names[column]!r}, data row {row + 1}, {what}")
    return ~gaps.any(1) & ((values[:, -1] > 0) | (not weighted))


def _labels(column: pd.Series, path: Path) -> tuple[np.ndarray, list[str]]:
    labels, names = pd.factorize(column.astype("string"), sort=True)
    if len(names) > MOST_LABELS:
        raise GpusomError(f"{path} has {len(names):,} different labels, and {MOST_LABELS:,} are allowed")
    return labels.astype(np.int16), list(names)


def _cube(values: np.ndarray, scale: str) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the sides of what becomes the unit cube."""
    low, high = values.min(0), values.max(0)
    centre, side = (values.mean(0), 4 * values.std(0)) if scale == "standard" else ((low + high) / 2, high - low)
    return centre, np.where(high > low, side.max() if scale == "none" else side, 1)
