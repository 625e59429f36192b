"""Generated stimuli: colours in the RGB cube, and sizes on a line."""

from functools import lru_cache

import torch

from gpusom.kernels import samples
from gpusom.kernels.engine import choose_engine
from gpusom.kernels.streams import Purpose, stream
from gpusom.settings import Stimuli
from gpusom.stimuli.stimulus_set import StimulusSet, of_colours

CORNERS = torch.cartesian_prod(*[torch.tensor([0, 1])] * 3).float()
CENTRE = CORNERS.mean(0, keepdim=True)
MIDDLE = CENTRE[:, :1].contiguous()
POOL = 1 << 18  # colours that are drawn beforehand, where they have to be converted


def corners(settings: Stimuli) -> StimulusSet:
    """The paper's eight prototypical colours, with noise."""
    return _as_seen(StimulusSet(CORNERS, settings.noise, settings.clip), settings)


def uniform(settings: Stimuli) -> StimulusSet:
    return _as_seen(StimulusSet(CENTRE, noise=0.5), settings)


def size(settings: Stimuli) -> StimulusSet:
    """Uniform from 0 to 1: small, medium or large."""
    return StimulusSet(MIDDLE, noise=0.5, categories=3, space=None)


def _as_seen(stimulus_set: StimulusSet, settings: Stimuli) -> StimulusSet:
    return (
        stimulus_set
        if settings.colour_space == "rgb" and not settings.colour_blind
        else _converted(stimulus_set.table, stimulus_set.noise, settings)
    )


@lru_cache(maxsize=16)
def _converted(table: torch.Tensor, noise: float, settings: Stimuli) -> StimulusSet:
    source = samples.source(table, stream(0, Purpose.PIXELS)[None], noise=noise, clip=True)
    return of_colours(choose_engine("cpu").draw(source, POOL)[0], settings)
