"""The usual pictures of a trained map."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from gpusom.errors import GpusomError
from gpusom.maps.base import Maps
from gpusom.reports.labels import shorten
from gpusom.reports.map_labels import node_words
from gpusom.reports.nodes import draw_cells, draw_labels
from gpusom.reports.style import panels

MOST_PLANES = 64


def u_matrix(maps: Maps, which: int = 0, labels: Any = None) -> Figure:
    """The U-matrix of map number `which`, with `labels` on the nodes: [node], or [map, node]."""
    gaps = maps.take(which).u_matrix()
    words = None if labels is None else node_words(labels, maps, which)
    return _planes(maps, [gaps], ["Mean distance to adjacent nodes"], "bone_r", words)


def hits(maps: Maps, x: Any, which: int = 0) -> Figure:
    """How many of the samples `x`, as [sample, feature], have each node of map number `which` as their BMU."""
    counts = maps.hits(x)[which]
    return _planes(maps, [counts], ["Hits"], "Blues", [count or None for count in counts.flatten().tolist()])


def component_planes(maps: Maps, which: int = 0, names: Sequence[Any] | None = None) -> Figure:
    """A panel for each feature of map number `which`, titled with `names` if there are any."""
    planes = list(maps.weights[which].T)
    names = maps.feature_names if names is None else names
    names = [f"Feature {k}" for k in range(len(planes))] if names is None else [shorten(str(name)) for name in names]
    if len(planes) > MOST_PLANES or len(names) != len(planes):
        raise GpusomError(
            f"component planes need a name for each of at most {MOST_PLANES} features; there are {len(planes)}"
        )
    return _planes(maps, planes, names, "viridis")


def _planes(
    maps: Maps, planes: list[Any], titles: list[str], colours: str, labels: Sequence[Any] | None = None
) -> Figure:
    width = 6.5 if len(planes) == 1 else 3.2
    height = width * min(max(0.75 * maps.lattice.rows / maps.lattice.cols, 0.3), 1.2) + 0.4
    with panels(len(planes), 4, width, height) as (figure, all_axes):
        for axes, plane, title in zip(all_axes, planes, titles, strict=True):
            cells = draw_cells(axes, maps.lattice, array=plane.flatten().cpu().numpy(), cmap=colours)
            figure.colorbar(cells, ax=axes, shrink=0.7)
            axes.set_title(title)
            if labels is not None:
                words = ["" if label is None else shorten(str(label), 40) for label in labels]
                draw_labels(axes, maps.lattice, cells.to_rgba(cells.get_array())[:, :3], words)  # type: ignore[arg-type]
    return figure
