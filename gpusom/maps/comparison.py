"""Train maps of many sizes, schedules and seeds, and compare their errors."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from gpusom.errors import GpusomError
from gpusom.maps.base import SHARED
from gpusom.maps.som import SOM
from gpusom.settings.fields import Spec

ONE_UNIT = ("metric", "scale")  # errors under different values of these cannot be compared
MOST_MAPS = 1_000_000


class Comparison:
    """What `compare_maps` gives."""

    table: pd.DataFrame  # a row for each map: its size, the options that vary, its seed, and its errors

    def __init__(self, table: pd.DataFrame, batches: list[SOM]) -> None:
        self.table = table
        self._places = [(batch, which) for batch in batches for which in range(batch.maps)]

    def take(self, row: int) -> SOM:
        """The map in the row of `table` that has this index. A `SOM` with that row's options trains to the same."""
        batch, which = self._places[Spec(int, 0, "", 0, len(self._places) - 1).check("row", row)]
        return batch.take(which)

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str | None:
        return self.table._repr_html_()


def compare_maps(
    data: Any,
    sizes: Any = ((12, 8),),
    seeds: Any = 3,
    *,
    held_out: Any = None,
    sample_weight: Any = None,
    curves: int = 0,
    **options: Any,
) -> Comparison:
    """Train a map for each combination of `sizes`, `seeds` and the lists among `options`, which are a `SOM`'s.

    `sizes` lists (rows, cols), and `seeds` is a list or a count. Maps of one shape train as one batch.
    The errors are measured on `held_out` if it is given, and else on `data`. `dead_nodes` is the share of the nodes
    that win none of `data`.
    """
    varied = {name: list(values) for name, values in options.items() if np.ndim(values) and name != "feature_weights"}
    if refused := set(varied) & set(ONE_UNIT):
        raise GpusomError(f"{min(refused)} needs one value, as it sets the unit of the errors")
    if refused := set(options) & {"rows", "cols", "maps", "seed"}:
        raise GpusomError(f"compare_maps takes no {min(refused)}: give sizes=[(rows, cols), ...] and seeds")
    if not np.ndim(seeds):
        seeds = range(Spec(int, 1, "", 1, MOST_MAPS).check("seeds", seeds))
    shapes = {"size": _as_sizes(sizes)} | {name: varied.pop(name) for name in SHARED if name in varied}
    varied["seed"] = list(seeds)
    count = np.prod([len(values) for values in (shapes | varied).values()], dtype=float)
    if not 0 < count <= MOST_MAPS:
        raise GpusomError(f"the lists must combine into 1 to {MOST_MAPS:,} maps, not {count:,.0f}")
    per_map = dict(zip(varied, zip(*product(*varied.values()), strict=True), strict=True))
    descriptions: list[dict[str, Any]] = []
    for size, *others in product(*shapes.values()):
        shape = {"rows": size[0], "cols": size[1]} | dict(zip(list(shapes)[1:], others, strict=True))
        descriptions.append(shape | per_map)
    batches = [SOM(maps=len(per_map["seed"]), **options | own) for own in descriptions]  # all are checked first
    tables = []
    for som, description in zip(batches, descriptions, strict=True):
        som.fit(data, sample_weight=sample_weight, curves=curves)
        tables.append(pd.DataFrame(description | _errors(som, data, sample_weight, held_out)))
    return Comparison(pd.concat(tables, ignore_index=True), batches)


def _as_sizes(sizes: Any) -> list[Any]:
    pairs = np.atleast_2d(np.asarray(sizes, object))
    if pairs.shape[1:] != (2,):
        raise GpusomError(f"sizes must be a list of (rows, cols), not {sizes!r}")
    return pairs.tolist()


def _errors(som: SOM, data: Any, sample_weight: Any, held_out: Any) -> dict[str, np.ndarray]:
    judged = (data, sample_weight) if held_out is None else (held_out, None)
    return {
        "quantization_error": som.quantization_error(*judged).cpu().numpy(),
        "topographic_error": som.topographic_error(*judged).cpu().numpy(),
        "dead_nodes": (~som._winners(data, sample_weight)).mean(1),
    }
