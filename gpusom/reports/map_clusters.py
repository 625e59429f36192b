"""Draw the clusters of a map's nodes, with the borders between them."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from gpusom.kernels.lattice import Lattice, nearby
from gpusom.maps.base import Maps
from gpusom.reports.labels import shorten
from gpusom.reports.map_labels import node_words, of_one_map
from gpusom.reports.nodes import draw_cells, draw_labels
from gpusom.reports.style import panels, word_colours

MOST_NAMED = 20
NOISE = -1  # scikit-learn's label for what lies in no cluster
NOISE_COLOUR = (0.92, 0.92, 0.92)
PALENESS = 0.35  # of the clusters' colours, so that borders and labels show on them


def clusters(maps: Maps, node_clusters: Any, which: int = 0, labels: Any = None) -> Figure:
    """The clusters of map number `which`, beside its U-matrix, with their borders on both.

    `node_clusters` is [map, node] or [node], as `cluster` or `labels` gives it. A cluster of -1 is noise.
    `labels`, of either shape, are written on the nodes.
    """
    lattice = maps.lattice
    gaps = maps.take(which).u_matrix().flatten().cpu().numpy()
    cluster, names = pd.factorize(of_one_map(node_clusters, "node_clusters", maps, which), sort=True)
    is_noise = np.array([name == NOISE for name in names], bool)
    palette = np.array(word_colours())
    colours = palette[(np.cumsum(~is_noise) - 1) % len(palette)] * (1 - PALENESS) + PALENESS
    colours[is_noise] = NOISE_COLOUR
    faces = np.vstack([colours, np.ones(3)])[cluster]  # white for a node without a cluster
    height = 4.4 * min(max(0.8 * lattice.rows / lattice.cols, 0.3), 1.2) + 0.4
    with panels(2, 2, 5, height) as (figure, (left, right)):
        draw_cells(left, lattice, facecolors=faces)
        left.set_title("Clusters")
        if labels is not None:
            draw_labels(left, lattice, faces, node_words(labels, maps, which))
        cells = draw_cells(right, lattice, array=gaps, cmap="bone_r")
        figure.colorbar(cells, ax=right, shrink=0.7)
        right.set_title("Mean distance to adjacent nodes")
        lines: Any = borders(lattice, cluster)
        width = min(2.2, 45 / max(lattice.rows, lattice.cols))
        left.add_collection(LineCollection(lines, colors="black", linewidths=width, capstyle="round"))
        right.add_collection(LineCollection(lines, colors="orangered", linewidths=width, capstyle="round"))
        if 0 < len(names) <= MOST_NAMED:
            keys = [Patch(color=colour) for colour in colours]
            figure.legend(
                keys, ["noise" if name == NOISE else shorten(str(name)) for name in names], loc="outside left center"
            )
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
