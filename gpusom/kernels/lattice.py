"""The geometry of a map. Training, neighbours, errors and plots all take it from here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gpusom.kernels import cap

BLOCK = 1 << 18  # numbers in a temporary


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
        row, half_col = self.coordinates(one)
        other_row, other_half_col = self.coordinates(other)
        return (
            np.sqrt(self.across(half_col - other_half_col) ** 2 + self.row_weight * self.down(row - other_row) ** 2) / 2
        )


@lru_cache(maxsize=1024)
def most_nearby(lattice: Lattice, radius: float) -> int:
    """The most nodes within `radius` of any one. The edges cut least from those in the middle."""
    rows = np.arange(lattice.rows)[max(0, lattice.rows // 2 - 2) :][:4]
    cols = np.arange(lattice.cols)[max(0, lattice.cols // 2 - 2) :][:4]
    middle = (rows[:, None] * lattice.cols + cols).reshape(-1, 1)
    return int((lattice.distance(middle, np.arange(lattice.nodes)) <= radius).sum(1).max())


@lru_cache(maxsize=64)
def nearby(lattice: Lattice, radius: float) -> np.ndarray:
    """[node, k]: the nodes within `radius`, nearest first and then by number, padded with -1."""
    return np.concatenate([block for _, block in _nearby_in_blocks(lattice, radius)])


def near_tables(lattice: Lattice, radii: Sequence[float], domains: int) -> np.ndarray:
    """[radius, node, k] int16: as `nearby`, for a map per domain laid end to end, padded with the node count."""
    width = max(most_nearby(lattice, radius) for radius in radii)
    padding = domains * lattice.nodes
    size = 2 * len(radii) * padding * width
    cap.require(size, cap.HOST, f"the nodes within game.radius={max(radii):g} of each node")
    tables = np.full((len(radii), domains, lattice.nodes, width), padding, np.int16)
    for table, radius in zip(tables, radii, strict=True):
        for nodes, block in _nearby_in_blocks(lattice, radius):
            for domain in range(domains):
                table[domain, nodes, : block.shape[1]] = np.where(block < 0, padding, block + domain * lattice.nodes)
    return tables.reshape(len(radii), -1, width)


def _nearby_in_blocks(lattice: Lattice, radius: float) -> Iterator[tuple[slice, np.ndarray]]:
    """Some nodes, and their rows of `nearby`."""

    def reach(at: np.ndarray, steps: int, size: int) -> np.ndarray:
        """Each row, or column, that might be near."""
        if 2 * steps + 1 >= size:
            return np.arange(size) + 0 * at
        return (at + np.arange(-steps, steps + 1)) % size

    width = most_nearby(lattice, radius)
    step = max(1, BLOCK // (2 * int(radius) + 3) ** 2)
    for first in range(0, lattice.nodes, step):
        node = np.arange(first, min(first + step, lattice.nodes))[:, None]
        row = reach(node // lattice.cols, int(radius * 1.2), lattice.rows)
        col = reach(node % lattice.cols, int(radius) + 1, lattice.cols)
        other = np.sort((row[:, :, None] * lattice.cols + col[:, None]).reshape(len(node), -1))
        distance = lattice.distance(node, other)
        order = np.argsort(distance, axis=1, kind="stable")[:, :width]
        yield slice(first, first + step), np.take_along_axis(np.where(distance <= radius, other, -1), order, 1)
