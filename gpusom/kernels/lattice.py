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
    torus: bool = False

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

    def across(self, half_cols: np.ndarray) -> np.ndarray:
        """The shortest way over this many half columns."""
        return np.minimum(abs(half_cols), 2 * self.cols - abs(half_cols)) if self.torus else abs(half_cols)

    def down(self, rows: np.ndarray) -> np.ndarray:
        return np.minimum(abs(rows), self.rows - abs(rows)) if self.torus else abs(rows)

    def distance(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        (row, half_col), (other_row, other_half_col) = self.coordinates(one), self.coordinates(other)
        return (
            np.sqrt(self.across(half_col - other_half_col) ** 2 + self.row_weight * self.down(row - other_row) ** 2) / 2
        )


@lru_cache(maxsize=64)
def nearby(lattice: Lattice, radius: float) -> np.ndarray:
    """[node, k]: the nodes within `radius`, nearest first and then by number, padded with -1."""
    node = np.arange(lattice.nodes)[:, None]

    def reach(at: np.ndarray, steps: int, size: int) -> np.ndarray:
        """Each row, or column, that might be near."""
        if 2 * steps + 1 >= size:
            return np.arange(size) + 0 * at
        return (at + np.arange(-steps, steps + 1)) % size

    row, col = (
        reach(node // lattice.cols, int(radius * 1.2), lattice.rows),
        reach(node % lattice.cols, int(radius) + 1, lattice.cols),
    )
    other = np.sort((row[:, :, None] * lattice.cols + col[:, None]).reshape(lattice.nodes, -1))
    distance = lattice.distance(node, other)
    order = np.argsort(distance, axis=1, kind="stable")
    return np.take_along_axis(np.where(distance <= radius, other, -1), order, 1)[:, : (distance <= radius).sum(1).max()]
