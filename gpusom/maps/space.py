"""From a user's units to the space of the kernels, where every distance is Euclidean and float32 is enough."""

from typing import NamedTuple

import torch

from gpusom.errors import GpusomError
from gpusom.kernels.cpu.directions import directions
from gpusom.kernels.devices import widen
from gpusom.maps.arrays import as_batch, of_maps
from gpusom.maps.extent import Extent, extent_of
from gpusom.maps.table import Table
from gpusom.settings.fields import Spec

METRIC = Spec(str, "euclidean", "", choices=("euclidean", "cosine"))
FAR = 2.0**10  # times a feature's range from zero. Beyond it, float32 has under 14 bits for that range.
ROUNDING = 2.0**-48  # a relative range that is only float64's own error


class Space(NamedTuple):
    """A point is moved by `origin`, multiplied by `factors`, and under the cosine metric given length 1."""

    device: torch.device
    origin: torch.Tensor | None = None  # [1 or map, 1, feature] float64 on the CPU
    factors: torch.Tensor | None = None  # [1 or map, 1, feature]
    cosine: bool = False

    @property
    def copies(self) -> int:
        """How many a sample becomes: one for each map, if the maps differ in origin or factors."""
        return max((len(part) for part in (self.origin, self.factors) if part is not None), default=1)

    def of_maps(self, which: list[int] | slice) -> "Space":
        origin, factors = (None if part is None else of_maps(part, which) for part in (self.origin, self.factors))
        return self._replace(origin=origin, factors=factors)

    def linear(self, values: torch.Tensor, name: str, gaps: bool = True) -> tuple[torch.Tensor, bool]:
        """Values [1 or map, item, feature], checked, moved and multiplied; and whether they hold NaNs."""
        if self.origin is not None:
            values = widen(values)
            values = values - self.origin.to(values.device)
        values, missing = as_batch(values, name, self.device, gaps)
        if missing and self.cosine:
            raise GpusomError(f"metric='cosine' takes no missing values, but {name} holds NaN")
        return values if self.factors is None else values * self.factors, missing

    def samples(self, values: torch.Tensor, name: str) -> tuple[torch.Tensor, bool]:
        """As kernels take them, and whether they hold NaNs. A sample without a direction becomes all NaN."""
        values, missing = self.linear(values, name)
        return _directions(values) if self.cosine else (values, missing)

    def nodes(self, weights: torch.Tensor) -> torch.Tensor:
        """As kernels take them. They may share memory with `weights`."""
        return self.normalised(self.linear(weights, "weights", gaps=False)[0])

    def normalised(self, nodes: torch.Tensor) -> torch.Tensor:
        """Under the cosine metric, with length 1. A node without a direction is put on the diagonal."""
        return _directions(nodes)[0].nan_to_num_(nodes.shape[2] ** -0.5) if self.cosine else nodes

    def weights(self, nodes: torch.Tensor) -> torch.Tensor:
        """Back in the user's units. With an origin, they are float64 on the CPU."""
        weights = self.normalised(nodes)
        if self.factors is not None:
            weights = weights * self.factors**-1
        return weights if self.origin is None else weights.cpu().double() + self.origin

    def distance(self, length: torch.Tensor) -> torch.Tensor:
        """From the length of a gap in this space. Between directions, 1 - cos = length² / 2."""
        return length.square() / 2 if self.cosine else length


def origin_for(table: Table, extent: Extent) -> torch.Tensor | None:
    """The middle of each feature that float32 would blur, and 0 for the others. None if there is no such feature."""
    low, high = extent
    middle = (low + high) / 2
    is_far = ((high - low) * FAR < middle.abs()) & (high - low > ROUNDING * middle.abs())
    if not is_far.any():
        return None
    is_rounded = torch.zeros_like(is_far)
    for _, block in table.blocks():
        is_rounded |= ((block.float() - block).abs() > 0).any(1, keepdim=True).cpu()
    needs_origin = is_far & is_rounded
    return middle.where(needs_origin, 0) if needs_origin.any() else None


def origin_of(values: torch.Tensor) -> torch.Tensor | None:
    """As `origin_for`, for weights or samples that are at hand."""
    if values.dtype != torch.float64 or values.numel() == 0:
        return None
    table = Table(values, "values")
    return origin_for(table, extent_of(table))


def _directions(values: torch.Tensor) -> tuple[torch.Tensor, bool]:
    """Each row over its length, and whether any has none. That is found in float64, so that devices agree."""
    if values.is_cpu:
        return directions(values.contiguous())
    wide = widen(values)
    lengths = wide.square().sum(2, keepdim=True).sqrt()
    return (wide * (1 / lengths)).float().to(values.device), not bool(lengths.all())
