"""The 330 Munsell chips of the World Color Survey."""

from collections.abc import Hashable
from functools import lru_cache

import torch

from gpusom.settings import Stimuli
from gpusom.stimuli.palette import Palette, of_colours, shuffled
from gpusom.wcs.archive import CHIPS, chip_colours, survey_digest, survey_stamp


def wcs(settings: Stimuli) -> Palette:
    return _chips(settings, survey_stamp(str(settings.path)))


@lru_cache(maxsize=4)
def _chips(settings: Stimuli, stamp: Hashable) -> Palette:
    path = str(settings.path)
    rgb = torch.from_numpy(chip_colours(path))[shuffled(CHIPS)]
    return of_colours(rgb, settings, digest=survey_digest(path))
