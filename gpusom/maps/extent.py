"""Where each feature of the data lies, and how widely it varies. Samples of weight 0 do not count."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import NamedTuple

import torch

from gpusom.errors import GpusomError
from gpusom.kernels.devices import widen
from gpusom.maps.table import Table
from gpusom.maps.waiting import progress_bar

FOLD = 128  # rows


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
        low = _over_samples(torch.amin, block)
        high = _over_samples(torch.amax, block)
        if low.isnan().any():
            low = _over_samples(torch.amin, block.nan_to_num(torch.inf))
            high = _over_samples(torch.amax, block.nan_to_num(-torch.inf))
        lows.append(low.cpu().double())
        highs.append(high.cpu().double())
    return Extent(reduce(torch.minimum, lows), reduce(torch.maximum, highs))


def moments_of(table: Table, extent: Extent, weight: torch.Tensor | None, progress: bool) -> torch.Tensor:
    """[1 or map, 3, feature] float64 on the CPU: the values' total weight, their mean, and their variance."""
    middle = (extent.low + extent.high) / 2
    sums = torch.zeros(3, table.groups, table.features, dtype=torch.float64)  # of the gaps to the powers 0, 1 and 2
    for block, some_weight in _counted_blocks(table, weight, progress):
        gaps = widen(block).cpu() - middle
        term = (gaps == gaps).double()
        if some_weight is not None:
            term *= some_weight[:, None]
        gaps.nan_to_num_(0.0)
        for power in sums:
            power += term.sum(1)
            term *= gaps
    count, total, squares = sums
    variance = (squares / count - (total / count).square()).clamp(min=0)
    return torch.stack([count, middle[:, 0] + total / count, variance], 1).nan_to_num(0.0)


def pooled(earlier: torch.Tensor, later: torch.Tensor) -> torch.Tensor:
    """The moments of two sets of samples together."""
    count, mean, variance = earlier.unbind(1)
    later_count, later_mean, later_variance = later.unbind(1)
    share = (later_count / (count + later_count)).nan_to_num(0.0)
    shift = later_mean - mean
    variance = (1 - share) * (variance + share * shift.square()) + share * later_variance
    return torch.stack([count + later_count, mean + share * shift, variance], 1)


def deviations_of(moments: torch.Tensor) -> torch.Tensor:
    """[1 or map, feature]: the standard deviations, and 1 for a feature that does not vary."""
    _, mean, variance = moments.unbind(1)
    deviations = variance.sqrt()
    return deviations.where(deviations > (1e-15 * mean.abs()).clamp(min=1e-20), 1)


def _over_samples(extreme: Callable[..., torch.Tensor], block: torch.Tensor) -> torch.Tensor:
    """[group, 1, feature]. torch is slow on short rows, so it first gets many of them side by side."""
    groups, samples, features = block.shape
    if samples > FOLD > features:
        whole = samples // FOLD * FOLD
        folded = extreme(block[:, :whole].reshape(groups, -1, FOLD * features), 1)
        block = torch.cat([folded.view(groups, FOLD, features), block[:, whole:]], 1)
    return extreme(block, 1, keepdim=True)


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
