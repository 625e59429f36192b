"""Draw the clusters of a map's nodes, with the borders between them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from gpusom.errors import GpusomError
from gpusom.kernels.lattice import Lattice, nearby
from gpusom.maps.arrays import as_objects
from gpusom.maps.base import Maps
from gpusom.reports.labels import shorten
from gpusom.reports.nodes import draw_cells, draw_labels
from gpusom.reports.style import panels, word_colours

MOST_NAMED = 20
PALENESS = 0.35  # of the clusters' colours, so that borders and labels show on them


def clusters(maps: Maps, node_clusters: Any, which: int = 0, labels: Sequence[Any] | None = None) -> Figure:
    """The clusters of map number `which`, beside its U-matrix, with their borders on both.

    `node_clusters` is [map, node] or [node], as `cluster` or `labels` gives it. `labels` are written on the nodes.
    """
    lattice = maps.lattice
    given = as_objects(node_clusters)
    if given.shape not in ((maps.maps, lattice.nodes), (lattice.nodes,)):
        raise GpusomError(f"node_clusters needs one for each of the {lattice.nodes} nodes, not shape {given.shape}")
    cluster, names = pd.factorize(given[which] if given.ndim == 2 else given, sort=True)
    palette = np.array(word_colours())
    colours = palette[np.arange(len(names)) % len(palette)] * (1 - PALENESS) + PALENESS
    faces = np.vstack([colours, np.ones(3)])[cluster]  # white for a node without a cluster
    height = 4.4 * min(max(0.8 * lattice.rows / lattice.cols, 0.3), 1.2) + 0.4
    with panels(2, 2, 5, height) as (figure, (left, right)):
        draw_cells(left, lattice, facecolors=faces)
        left.set_title("Clusters")
        if labels is not None:
            draw_labels(left, lattice, faces, ["" if label is None else shorten(str(label), 40) for label in labels])
        cells = draw_cells(right, lattice, array=maps.u_matrix()[which].flatten().cpu().numpy(), cmap="bone_r")
        figure.colorbar(cells, ax=right, shrink=0.7)
        right.set_title("Mean distance to adjacent nodes")
        lines: Any = borders(lattice, cluster)
        width = min(2.2, 45 / max(lattice.rows, lattice.cols))
        left.add_collection(LineCollection(lines, colors="black", linewidths=width, capstyle="round"))
        right.add_collection(LineCollection(lines, colors="orangered", linewidths=width, capstyle="round"))
        if 0 < len(names) <= MOST_NAMED:
            keys = [Patch(color=colour) for colour in colours]
            figure.legend(keys, [shorten(str(name)) for name in names], loc="outside left center")
    return figure


def borders(lattice: Lattice, cluster: np.ndarray) -> np.ndarray:
    """[border, end, 2]: the sides that lie between cells of different clusters [node]. A torus is drawn cut open."""
    adjacent = nearby(Lattice(lattice.rows, lattice.cols, lattice.hexagonal), 1)
    one, place = np.nonzero((adjacent > np.arange(lattice.nodes)[:, None]) & (cluster[adjacent] != cluster[:, None]))
    positions = lattice.positions()
    start = positions[one]
    step = positions[adjacent[one, place]] - start
    half_side = step[:, ::-1] * (-1, 1) * (0.5 / np.sqrt(3) if lattice.hexagonal else 0.5)
    return np.stack([start + step / 2 - half_side, start + step / 2 + half_side], 1)
