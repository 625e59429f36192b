"""Bayesian learners of a concept from positive examples, for a batch of concepts at once.

Each takes examples [concept, example, ...], in which NaN pads the shorter lists, and probes [probe, ...].
It gives [concept, probe]: the chance that the probe belongs, averaged over all hypotheses.
"""

from typing import Any

import torch

from gpusom.errors import GpusomError

BLOCK = 1 << 22  # numbers in the largest temporary


def tenenbaum(examples: Any, probes: Any) -> torch.Tensor:
    """Axis-parallel boxes with a prior of 1/size, in closed form. The last axis is the features.

    With a single example the prior is improper, and everything belongs: see `tenenbaum_on_grid`.
    """
    low, high, count, probes = _spans(examples, probes)
    outside = (low[:, None] - probes).maximum(probes - high[:, None]).clamp(min=0)
    stretch = (outside / (high - low)[:, None]).where(outside > 0, 0)
    return ((1 + stretch) ** (1 - count[:, None, None])).prod(2)


def tenenbaum_on_grid(examples: Any, probes: Any, cells: int = 50) -> torch.Tensor:
    """Every box of whole cells within the unit cube is equally likely beforehand, with `cells` on each axis."""
    low, high, count, probes = _spans(examples, probes)
    if min(low.min(), probes.min()) < 0 or max(high.max(), probes.max()) > 1:
        raise GpusomError("on a grid, examples and probes must lie from 0 to 1")
    low, high, probes = ((values * cells).long().clamp(max=cells - 1) for values in (low, high, probes))
    cell = torch.arange(cells, device=low.device)
    chance = []
    size = (cell - cell[:, None] + 1).clamp(min=1).double()  # [first cell, last cell]
    for some in torch.arange(len(low)).split(max(1, BLOCK // (cells**2 * low.shape[1]))):
        # Prior and likelihood are products over the axes, so the average is one too.
        covers = (cell[:, None] <= low[some, :, None, None]) & (cell >= high[some, :, None, None])
        posterior = (-count[some, None, None, None] * size.log()).where(covers, -torch.inf).flatten(2).softmax(2)
        inside = posterior.unflatten(2, (cells, cells)).cumsum(2).triu().sum(3)  # [concept, feature, cell]
        chance.append(inside[:, torch.arange(low.shape[1]), probes].prod(2))
    return torch.cat(chance)


def dowman(examples: Any, probes: Any, hues: int = 72, reliability: float = 0.9) -> torch.Tensor:
    """Arcs of a circle of `hues` cells. Examples and probes are hues in turns, with no axis for features.

    An example comes from the arc with the chance `reliability`, and otherwise from anywhere.
    """
    examples, probes = _checked(
        *(torch.as_tensor(values, dtype=torch.float64)[..., None] for values in (examples, probes))
    )
    if not 0 <= reliability < 1:
        raise GpusomError("reliability must be at least 0 and below 1")
    seen, probe = (
        (values[..., 0].nan_to_num(0) % 1 * hues).long().clamp(max=hues - 1) for values in (examples, probes)
    )
    counts = examples.new_zeros(len(seen), hues).scatter_add_(1, seen, (~examples[..., 0].isnan()).double())
    cell = torch.arange(hues, device=seen.device)
    # Every start with every length short of the whole circle, and then the whole circle once.
    arcs = ((cell - cell[:, None]) % hues < cell[1:, None, None]).flatten(0, 1)
    arcs = torch.cat([arcs, arcs.new_ones(1, hues)]).double()  # [arc, cell]
    gain = (reliability * hues / ((1 - reliability) * arcs.sum(1))).log1p()  # for each example inside
    return torch.cat(
        [((some @ arcs.T * gain).softmax(1) @ arcs)[:, probe] for some in counts.split(max(1, BLOCK // len(arcs)))]
    )


def _checked(examples: Any, probes: Any) -> tuple[torch.Tensor, torch.Tensor]:
    examples = torch.as_tensor(examples, dtype=torch.float64)
    probes = torch.as_tensor(probes, dtype=torch.float64, device=examples.device)
    if examples.ndim != 3 or probes.ndim != 2 or examples.shape[2] != probes.shape[1]:
        raise GpusomError("examples must be [concept, example, ...] and probes [probe, ...], with the same features")
    if examples.isnan().any(2).all(1).any() or examples.isinf().any() or not probes.isfinite().all():
        raise GpusomError("every concept needs an example, and all values must be finite")
    return examples, probes


def _spans(examples: Any, probes: Any) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]:
    examples, probes = _checked(examples, probes)
    padding = examples.isnan().any(2, keepdim=True)
    low = examples.masked_fill(padding, torch.inf).amin(1)
    high = examples.masked_fill(padding, -torch.inf).amax(1)
    return low, high, (~padding).sum((1, 2)), probes
