"""Colours generated in the RGB cube."""

import torch

from gpusom.settings import Stimuli
from gpusom.stimuli.palette import Palette

CORNERS = torch.cartesian_prod(*[torch.tensor([0, 1])] * 3).float()
CENTRE = CORNERS.mean(0, keepdim=True)


def corners(settings: Stimuli) -> Palette:
    """The paper's eight prototypical colours, with noise."""
    return Palette(CORNERS, settings.noise, settings.clip)


def uniform(settings: Stimuli) -> Palette:
    return Palette(CENTRE, noise=0.5)
