"""Agents with a map for each of several domains, such as colour and size.

The maps are laid end to end as one, and so are the topics. Features are padded with zeros, and one
further feature keeps the domains so far apart that a topic's BMU is always in its own map.
"""

import torch

from gpusom.agents.concepts import Concepts
from gpusom.kernels.engine import Engine, Progress
from gpusom.settings import Experiment
from gpusom.settings.runs import Runs
from gpusom.stimuli import stimulus_set_of

APART = 2.0**30


def in_domain(point: Experiment, domain: int) -> Experiment:
    """The settings of one domain on its own. Further ones get other random draws."""
    if domain == 0:
        return point.replace({"stimuli.domains": []})
    stimuli: dict[str, object] = {
        "kind": point.stimuli.domains[domain - 1],
        "domains": [],
        "space": "auto",
        "path": None,
        "split": "none",
    }
    return point.replace({"stimuli": stimuli, "seed": point.seed ^ domain << 56})


def form_domains(runs: Runs, engine: Engine, progress: Progress) -> Concepts:
    count = runs.points[0].stimuli.domain_count
    parts = []
    categories = []
    before = 0
    for domain in range(count):
        own = Runs([in_domain(point, domain) for point in runs.points], runs.point, runs.repetition)
        parts.append(part := Concepts.form(own, engine, lambda done: progress(done / count)))
        categories.append(part.categories[part.map_set] + before)
        before += max(stimulus_set_of(point.stimuli).categories for point in own.points)
    width = max(part.weights.shape[3] for part in parts)

    def joined(tensors: list[torch.Tensor]) -> torch.Tensor:
        padded = [
            torch.nn.functional.pad(t[part.map_set], (0, width + 1 - t.shape[3]))
            for t, part in zip(tensors, parts, strict=True)
        ]
        for domain, tensor in enumerate(padded):
            tensor[..., -1] = domain * APART
        return torch.cat(padded, 2)

    weights = joined([part.weights for part in parts])
    views = joined([part.views for part in parts])
    return Concepts(engine, runs, torch.arange(len(runs)), weights, views, torch.cat(categories, 1))
