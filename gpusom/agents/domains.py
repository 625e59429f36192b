"""Agents with a map for each of several domains, such as colour and size.

The maps are laid end to end as one, and so are the topics. Features are padded with zeros, and one
further feature keeps the domains so far apart that a topic's BMU is always in its own map.
"""

from collections.abc import Sequence

import torch

from gpusom.settings import Experiment
from gpusom.settings.runs import Runs
from gpusom.stimuli import stimulus_set_of

APART = 2.0**30


def in_domain(point: Experiment, domain: int) -> Experiment:
    """The settings of one domain on its own. Further ones get other random draws."""
    changes = {"stimuli": point.stimuli.each_domain[domain], "seed": point.seed ^ domain << 56}
    return point.replace(changes | {"population.wcs_language": None})


def by_domain(runs: Runs) -> list[Runs]:
    """The runs as each domain sees them."""
    count = runs.points[0].stimuli.domain_count
    if count == 1:
        return [runs]
    return [
        Runs([in_domain(point, domain) for point in runs.points], runs.point, runs.repetition)
        for domain in range(count)
    ]


def placed(vectors: torch.Tensor, domain: int, features: int) -> torch.Tensor:
    """One domain's [..., feature], among several that have so many features together."""
    padded = torch.nn.functional.pad(vectors, (0, features - vectors.shape[-1]))
    padded[..., -1] = domain * APART
    return padded


def end_to_end(parts: Sequence[torch.Tensor]) -> torch.Tensor:
    """Each domain's [run, agent, node, feature], or its [run, view, topic, feature], as one.

    A domain without colours has a single view, which the colour-blind share.
    """
    if len(parts) == 1:
        return parts[0]
    features = max(part.shape[3] for part in parts) + 1
    views = max(part.shape[1] for part in parts)
    return torch.cat([placed(part, domain, features).expand(-1, views, -1, -1) for domain, part in enumerate(parts)], 2)


def numbered_through(categories: Sequence[torch.Tensor], domains: Sequence[Runs]) -> torch.Tensor:
    """Each domain's [run, topic] as one, with a domain's categories after those of the domains before it."""
    numbered = []
    before = torch.zeros(len(domains[0]), 1, dtype=torch.int64)
    for own, runs in zip(categories, domains, strict=True):
        numbered.append(own + before.to(own.device))
        before = before + runs.each(lambda point: stimulus_set_of(point.stimuli).categories)[:, None]
    return torch.cat(numbered, 1)


def lie_in_order(weights: torch.Tensor, domains: int) -> bool:
    """Whether the last feature of [..., node, feature] gives each domain its own part of the nodes."""
    domain = torch.arange(domains, device=weights.device).repeat_interleave(weights.shape[-2] // domains)
    return bool(((weights[..., -1] / APART).round() == domain).all())
