"""Stimuli from a user's table."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from gpusom.errors import GpusomError
from gpusom.io import held_data
from gpusom.io.spreadsheets.columns import is_numeric, names_in, numbers
from gpusom.io.spreadsheets.tables import read_table, tidy
from gpusom.io.spreadsheets.text import column_name
from gpusom.settings import Stimuli
from gpusom.stimuli.colour_columns import as_rgb, channels, colour_columns, is_hex
from gpusom.stimuli.stimulus_set import StimulusSet, corner_of, digest_of_rows, of_colours, shuffled

log = logging.getLogger("gpusom")
FEWEST_ROWS = 8
MOST_FEATURES = 10_000
MOST_LABELS = 1000
IS_MISSING = "is missing; stimuli.missing=drop leaves such rows out"
COUNT_COLUMNS = ("count", "n", "freq", "weight")  # beside a colour, these describe no stimulus
INDEX = r"unnamed.*|index|id|row|no\.?|nr\.?|#"


def table(settings: Stimuli) -> StimulusSet:
    if held_data.is_held(settings.path):
        return _read(settings, None)
    path = Path(str(settings.path)).expanduser()
    if not path.is_file():
        raise GpusomError(f"stimuli.path: {path} is not a file")
    return _read(settings, (path.resolve(), path.stat().st_mtime_ns, path.stat().st_size))


def cells_of(source: str, known: Sequence[str]) -> pd.DataFrame:
    """Of a file, or of a table that was given in Python."""
    if held_data.is_held(source):
        return tidy(held_data.held(source), source)
    return read_table(Path(source).expanduser(), known)


@lru_cache(maxsize=4)
def _read(settings: Stimuli, stamp: object) -> StimulusSet:
    path = Path(str(settings.path)).expanduser()
    label = column_name(settings.label or "label")
    frequency = column_name(settings.frequency or "frequency")
    names = [column_name(name) for name in settings.columns]
    cells = cells_of(str(settings.path), [label, frequency, *names])
    for name in filter(None, (settings.label, settings.frequency, *settings.columns)):
        if column_name(name) not in cells:
            raise GpusomError(f"{path} has no column {name!r}, only {', '.join(map(repr, cells.columns[:30]))}")
    names = names or _features(cells.drop(columns=[label, frequency], errors="ignore"), path)
    names, notation = colour_columns(cells, names) or (names, "")
    weights = [frequency] * (frequency in cells)
    if notation == "hex":
        values = np.hstack([channels(cells[names], notation, path), numbers(cells[weights], path)])
        names *= 3
    else:
        values = numbers(cells[names + weights], path)

    usable = _usable(values, [*names, frequency], frequency in cells, settings, path)
    if label in cells:
        usable &= _labelled(cells[label], settings, path)
    if usable.sum() < FEWEST_ROWS:
        raise GpusomError(f"{path} has too few rows: {usable.sum()} are usable, and {FEWEST_ROWS} are needed")
    labels = _labels(cells[label][usable], path) if label in cells else None
    del cells
    values = values if usable.all() else values[usable]
    order, fields = _ordered(len(values), values[:, -1] if values.shape[1] > len(names) else None, labels)
    values = values[:, : len(names)]

    if notation:
        rgb, space = as_rgb(values, notation, path)
        rows = torch.from_numpy(rgb[order])
        digest = digest_of_rows(rows, fields.get("labels", torch.zeros(0)))
        seen = replace(settings, space=space) if settings.space == "auto" else settings
        return of_colours(rows, seen, digest=digest, **fields)
    if settings.space != "auto" or settings.colour_blind:
        raise GpusomError(
            f"stimuli.space and stimuli.colour_blind need a colour alone (r, g, b; L, a, b; or #rrggbb), "
            f"and {path} has {', '.join(map(repr, names[:9]))}; stimuli.columns picks them"
        )
    centre, side = _cube(values, settings.scale)
    rows = torch.from_numpy(((values - centre) / side + 0.5).astype(np.float32)[order])
    fields = {"labels": corner_of(rows)} | fields
    digest = digest_of_rows(rows, fields["labels"])
    return StimulusSet(rows, features=names, space=None, centre=list(centre), side=list(side), digest=digest, **fields)


def _ordered(
    rows: int, frequencies: np.ndarray | None, labels: tuple[np.ndarray, list[str]] | None
) -> tuple[np.ndarray, dict[str, Any]]:
    """The rows in random order, with frequent ones repeated; and the stimulus_set's fields that follow that order."""
    order = shuffled(rows).numpy()
    fields: dict[str, Any] = {}
    if frequencies is not None:
        shares = frequencies[order] / frequencies[order].sum()
        repeats = np.rint(shares * max(1 << 16, min(16 * rows, 1 << 23))).astype(np.int64).clip(min=1)
        order = order.repeat(repeats)
        fields["copies"] = torch.from_numpy(np.concatenate([[0], repeats.cumsum()]))
    if labels is not None:
        category, names = labels
        fields |= {"labels": torch.from_numpy(category[order]), "names": names, "categories": len(names)}
    return order, fields


def _features(cells: pd.DataFrame, path: Path) -> list[str]:
    """The numeric columns, less any that only numbers the rows; or without those, a column of #rrggbb."""

    def is_index(place: int, name: str) -> bool:
        if re.fullmatch(INDEX, name) and (place == 0 or not name.startswith("unnamed")):
            return True
        if place > 0 or cells.shape[1] == 1:
            return False
        first = pd.to_numeric(cells[name].head(1000), errors="coerce").to_numpy(float, na_value=np.nan)
        return first[0] in (0, 1) and bool((np.diff(first) == 1).all())

    names = [name for place, name in enumerate(cells.columns) if is_numeric(cells[name]) and not is_index(place, name)]
    if set(names) <= set(COUNT_COLUMNS):
        names = [name for name in cells.columns if is_hex(cells[name])] or names
        if len(names) > 1 and is_hex(cells[names[0]]):
            raise GpusomError(f"{path} has the colours {', '.join(map(repr, names[:9]))}; stimuli.columns picks one")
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


def _labelled(column: pd.Series, settings: Stimuli, path: Path) -> np.ndarray:
    which, names = names_in(column)
    blank = (which == 0) & (names[0] == "")
    if blank.any() and settings.missing == "refuse":
        raise GpusomError(f"{path}: the value in column {column.name!r}, data row {blank.argmax() + 1}, {IS_MISSING}")
    return ~blank


def _labels(column: pd.Series, path: Path) -> tuple[np.ndarray, list[str]]:
    labels, names = names_in(column)
    if len(names) > MOST_LABELS:
        raise GpusomError(f"{path} has {len(names):,} different labels, and {MOST_LABELS:,} are allowed")
    return labels.astype(np.int16), names


def _cube(values: np.ndarray, scale: str) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the sides of what becomes the unit cube."""
    low = values.min(0)
    high = values.max(0)
    centre, side = (values.mean(0), 4 * values.std(0)) if scale == "standard" else ((low + high) / 2, high - low)
    return centre, np.where(high > low, side.max() if scale == "none" else side, 1)
