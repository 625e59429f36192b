"""Teach the same colour terms to Tenenbaum's learner, to Dowman's, and to an agent with a map."""

import numpy as np
import torch

from gpusom.games.tasks import task
from gpusom.kernels.engine import Engine
from gpusom.kernels.streams import Purpose, uniform
from gpusom.maps.bayesian import dowman, tenenbaum_on_grid
from gpusom.maps.minds.minds import Minds
from gpusom.settings.runs import Runs

PROBES = (torch.arange(360, dtype=torch.float64) + 0.5) / 360


def learners(runs: Runs, engine: Engine) -> dict[str, torch.Tensor]:
    """In each run the terms cut the hue circle into arcs of random lengths, from one to three parts each."""
    lesson = runs.points[0].lesson
    draws = uniform(runs.keys(Purpose.TOPICS), lesson.terms + 1)
    length = (1 + 2 * draws[:, 1:]) / (1 + 2 * draws[:, 1:]).sum(1, keepdim=True)
    start = draws[:, :1] + length.cumsum(1) - length  # [run, term]
    where, slip, anywhere = uniform(runs.keys(Purpose.TRAINING, torch.arange(3 * lesson.terms)), lesson.examples).chunk(
        3, 1
    )
    hues = torch.where(slip < lesson.errors, anywhere, start[..., None] + where * length[..., None]) % 1
    if lesson.learner == "som":
        belongs = _by_map(hues, runs, engine)
    elif lesson.learner == "dowman":
        belongs = dowman(hues.flatten(0, 1), PROBES)
    else:
        belongs = tenenbaum_on_grid(_on_plane(hues.flatten(0, 1)), _on_plane(PROBES))
    # Rounded, so that sums whose order depends on the batch cannot decide a tie.
    belongs = (belongs.view(len(runs), lesson.terms, -1) * 2**20).round()
    inside = (PROBES - start[..., None]) % 1 < length[..., None]
    best = belongs == belongs.amax(1, keepdim=True)
    return {
        "naming_accuracy": ((best & inside).sum(1) * 720_720 // best.sum(1)).sum(1).double() / (720_720 * len(PROBES)),
        "coverage": (belongs * inside).sum((1, 2)) / inside.sum((1, 2)) / 2**20,
        "overextension": (belongs * ~inside).sum((1, 2)) / (~inside).sum((1, 2)) / 2**20,
    }


def _on_plane(hues: torch.Tensor) -> torch.Tensor:
    """The hue circle within the unit square."""
    turns = 2 * np.pi * hues.numpy()
    return torch.from_numpy(np.stack([np.cos(turns), np.sin(turns)], -1) / 2 + 0.5)


def _by_map(hues: torch.Tensor, runs: Runs, engine: Engine) -> torch.Tensor:
    """Acceptance, after the agent has seen the whole circle in silence, and then heard the examples."""
    minds = Minds.for_runs(2, runs, engine)
    terms = hues.shape[1]
    minds.learn(_on_plane(PROBES)).learn(_on_plane(hues.flatten(1)), np.arange(terms).repeat(hues.shape[2]))
    return torch.from_numpy(np.stack([minds.judge(term, _on_plane(PROBES)).acceptance for term in range(terms)], 1))


game = task(learners, "naming_accuracy", "coverage", "overextension")
