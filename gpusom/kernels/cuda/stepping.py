"""What both kernels for online training do in a step: find the BMU, and how far each node moves."""

from typing import Any, NamedTuple

import triton.language as tl

WARP = 32
FAR = 0x7FFFFFFF  # above the bits of any distance


class Pulls(NamedTuple):
    """The tables of a `Pull`."""

    across: Any
    down: Any
    rate: Any


def ordered_bits(distance: Any, inside: Any) -> Any:
    """Non-negative floats order like their bits, and a warp's integer minimum is one instruction."""
    return tl.where(inside, distance.to(tl.int32, bitcast=True), FAR)


def lowest(bits: Any, node: Any) -> Any:
    return tl.min(tl.where(bits == tl.min(bits, 0), node, FAR), 0)


def step_size(
    pulls: Pulls,
    step: Any,
    node: Any,
    bmu: Any,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    HEXAGONAL: tl.constexpr,
    BUBBLE: tl.constexpr,
) -> Any:
    bmu = bmu.to(tl.uint32)  # which spares a division the care for a sign
    bmu_row = (bmu // COLS).to(tl.int32)
    row = tl.minimum(node // COLS, ROWS - 1)
    half_cols = _half_col(node, COLS, HEXAGONAL) - _half_col(bmu, COLS, HEXAGONAL)
    across = _look_up(pulls.across + step * 2 * COLS, tl.abs(half_cols), 2 * COLS)
    down = _look_up(pulls.down + step * ROWS, tl.abs(row - bmu_row), ROWS)
    return tl.where(across <= down, tl.load(pulls.rate + step), 0.0) if BUBBLE else across * down


def _half_col(node: Any, COLS: tl.constexpr, HEXAGONAL: tl.constexpr) -> Any:
    """Odd rows of a hexagonal lattice sit half a column to the right."""
    place = (node % (2 * COLS)).to(tl.int32)  # within a pair of rows
    return tl.where(place < COLS, 2 * place, 2 * (place - COLS) + HEXAGONAL)


def _look_up(table: Any, index: Any, LENGTH: tl.constexpr) -> Any:
    """A lone warp loads a short table before the BMU is known, and its threads then ask each other."""
    if index.shape[0] == WARP and LENGTH <= WARP:
        found = tl.gather(tl.load(table + tl.arange(0, WARP) % LENGTH), index, 0)
    else:
        found = tl.load(table + index)
    return found
