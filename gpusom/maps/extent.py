"""Where each feature of the data lies, and how widely it varies. Samples of weight 0 do not count."""

from collections.abc import Iterator
from typing import NamedTuple

import torch

from gpusom.errors import GpusomError
from gpusom.kernels.devices import widen
from gpusom.maps.table import Table
from gpusom.maps.waiting import progress_bar


class Extent(NamedTuple):
    low: torch.Tensor  # [1 or map, 1, feature] float64 on the CPU; above `high` if a feature has no values
    high: torch.Tensor

    def check_has_values(self) -> None:
        if (self.low > self.high).any():
            raise GpusomError(f"feature {int((self.low > self.high).nonzero()[0, 2])} of the data has no values")


def extent_of(table: Table, weight: torch.Tensor | None = None, progress: bool = False) -> Extent:
    lows = []
    highs = []
    for block, _ in _counted_blocks(table, weight, progress):
        low = block.amin(1, keepdim=True)
        high = block.amax(1, keepdim=True)
        if low.isnan().any():
            low = block.nan_to_num(torch.inf).amin(1, keepdim=True)
            high = block.nan_to_num(-torch.inf).amax(1, keepdim=True)
        lows.append(low.cpu().double())
        highs.append(high.cpu().double())
    return Extent(torch.stack(lows).amin(0), torch.stack(highs).amax(0))


def deviations_of(table: Table, extent: Extent, weight: torch.Tensor | None, progress: bool) -> torch.Tensor:
    """[1 or map, feature] float64 on the CPU: the standard deviations, and 1 for a feature that does not vary."""
    middle = (extent.low + extent.high) / 2
    moments = torch.zeros(3, table.groups, table.features, dtype=torch.float64)
    for block, some_weight in _counted_blocks(table, weight, progress):
        gaps = widen(block).cpu() - middle
        term = (gaps == gaps).double()
        if some_weight is not None:
            term *= some_weight[:, None]
        gaps.nan_to_num_(0.0)
        for moment in moments:
            moment += term.sum(1)
            term *= gaps
    count, total, squares = moments
    deviations = (squares / count - (total / count).square()).sqrt()
    return deviations.where(deviations > (1e-15 * middle[:, 0].abs()).clamp(min=1e-20), 1)


def _counted_blocks(
    table: Table, weight: torch.Tensor | None, progress: bool
) -> Iterator[tuple[torch.Tensor, torch.Tensor | None]]:
    with progress_bar("Reading", progress) as advance:
        for rows, block in table.blocks():
            if weight is None:
                yield block, None
            elif (counted := weight[rows] > 0).any():
                yield block[:, counted.to(block.device)], weight[rows][counted]
            advance(block.shape[1] / table.samples)
