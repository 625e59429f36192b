"""What both kernels for online training do in a step: find the BMU, and how far each node moves."""

from typing import Any, NamedTuple

import triton.language as tl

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
    row = tl.minimum(node // COLS, ROWS - 1)
    bmu_row = bmu // COLS
    half_cols = 2 * (node % COLS - bmu % COLS) + (row & HEXAGONAL) - (bmu_row & HEXAGONAL)
    across = tl.load(pulls.across + step * 2 * COLS + tl.abs(half_cols))
    down = tl.load(pulls.down + step * ROWS + tl.abs(row - bmu_row))
    return tl.where(across <= down, tl.load(pulls.rate + step), 0.0) if BUBBLE else across * down
