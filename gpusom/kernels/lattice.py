"""The geometry of a map. Training, neighbours, errors and plots all take it from here."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np


@dataclass(frozen=True)
class Lattice:
    """Nodes are numbered row by row. On hexagons, odd rows sit half a step to the right."""

    rows: int
    cols: int
    hexagonal: bool

    @property
    def nodes(self) -> int:
        return self.rows * self.cols

    @property
    def row_weight(self) -> int:
        """Four times the squared gap between rows, which keeps distances in exact integers."""
        return 3 if self.hexagonal else 4

    def coordinates(self, node: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row, and the position along it in half steps."""
        row, col = np.divmod(node, self.cols)
        return row, 2 * col + row % 2 * self.hexagonal

    def positions(self) -> np.ndarray:
        """[node, 2]: x and y, with adjacent nodes 1 apart."""
        row, half_col = self.coordinates(np.arange(self.nodes))
        return np.stack([half_col, row * np.sqrt(self.row_weight)], -1) / 2

    def distance(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        (row, half_col), (other_row, other_half_col) = self.coordinates(one), self.coordinates(other)
        return np.sqrt((half_col - other_half_col) ** 2 + self.row_weight * (row - other_row) ** 2) / 2


@lru_cache(maxsize=64)
def nearby(lattice: Lattice, radius: float) -> np.ndarray:
    """[node, k]: the nodes within `radius`, nearest first and then by number, padded with -1."""
    node = np.arange(lattice.nodes)[:, None]
    down, across = min(int(radius * 1.2), lattice.rows - 1), min(int(radius) + 1, lattice.cols - 1)
    row_gap, col_gap = np.mgrid[-down : down + 1, -across : across + 1].reshape(2, -1)
    row, col = node // lattice.cols + row_gap, node % lattice.cols + col_gap
    other = row * lattice.cols + col
    distance = lattice.distance(node, other)
    near = (row >= 0) & (row < lattice.rows) & (col >= 0) & (col < lattice.cols) & (distance <= radius)
    order = np.argsort(np.where(near, distance, np.inf), axis=1, kind="stable")
    return np.take_along_axis(np.where(near, other, -1), order, 1)[:, : near.sum(1).max()]
