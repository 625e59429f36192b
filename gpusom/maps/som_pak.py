"""The files of SOM_PAK: `.dat` for data and `.cod` for a map."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gpusom.errors import GpusomError
from gpusom.io import files
from gpusom.io.files import AnyPath
from gpusom.io.spreadsheets.som_pak import parse
from gpusom.io.spreadsheets.text import read_text
from gpusom.maps.arrays import as_batch, as_floats
from gpusom.maps.base import Maps
from gpusom.maps.som import SOM
from gpusom.maps.space import origin_of
from gpusom.maps.table import Table

Labels = Sequence[Any] | None


def read_dat(path: AnyPath) -> tuple[np.ndarray, list[str | None]]:
    """[sample, feature] with NaN for `x`, and each row's labels, joined by spaces, or None."""
    return _read(Path(path))[1:]


def read_cod(path: AnyPath, **options: Any) -> tuple[SOM, list[str | None]]:
    """The map, and its nodes' labels. `options` are those of `gpusom.SOM`."""
    header, weights, labels = _read(Path(path))
    try:
        topology = {"hexa": "hex", "rect": "rect"}[header[1]]
        cols = int(header[2])
        rows = int(header[3])
    except (IndexError, KeyError, ValueError):
        raise GpusomError(f"{path} must start like `3 hexa 12 8 bubble`, not `{' '.join(header)}`") from None
    settings = {"topology": topology, "neighbourhood": header[4] if len(header) > 4 else "bubble"}
    return SOM.from_weights(weights, rows, cols, **settings | options), labels


def write_dat(path: AnyPath, data: Any, labels: Labels = None) -> None:
    """Write [sample, feature] as a `.dat` file, with `x` for NaN, and each row's label if there are any."""
    table = as_floats(Table(data, "data").values).cpu()
    if origin_of(table) is None:
        table = as_batch(table, "data", torch.device("cpu"), gaps=True)[0]
    _write(Path(path), "", table.flatten(0, 1).numpy(), labels)


def write_cod(path: AnyPath, maps: Maps, labels: Labels = None, which: int = 0) -> None:
    """Write map number `which` of the batch."""
    lattice = maps.lattice
    if lattice.torus:
        raise GpusomError("SOM_PAK's files cannot describe a torus")
    if maps.scale or maps.metric != "euclidean":
        option = "scale=True" if maps.scale else f"metric={maps.metric!r}"
        raise GpusomError(f"SOM_PAK's files cannot describe {option}: use save, or SOM.from_weights for weights alone")
    shape = f" {'hexa' if lattice.hexagonal else 'rect'} {lattice.cols} {lattice.rows} {maps.settings.neighbourhood}"
    _write(Path(path), shape, maps.weights[which].cpu().numpy(), labels)


def _read(path: Path) -> tuple[list[str], np.ndarray, list[str | None]]:
    header, values, labels = parse(read_text(path.expanduser()), path)
    is_far_from_zero = origin_of(as_floats(values)) is not None
    return header, values if is_far_from_zero else values.astype(np.float32), labels


def _write(path: Path, shape: str, table: np.ndarray, labels: Labels) -> None:
    texts = [
        " ".join(str(label).split()) if label is not None else ""
        for label in ([None] * len(table) if labels is None else labels)
    ]
    if len(texts) != len(table) or any("#" in text for text in texts):
        raise GpusomError(f"labels needs one for each of the {len(table)} rows, and none with a #")
    features = table.shape[1]
    cells = map(str, table.flat)  # the fewest digits that give the same float
    numbers = (" ".join(islice(cells, features)).replace("nan", "x") for _ in texts)
    rows = (f"{row} {text}".rstrip() for row, text in zip(numbers, texts, strict=True))
    files.write(path, "\n".join([f"{features}{shape}", *rows, ""]))
