"""The 330 Munsell chips of the World Color Survey."""

from functools import lru_cache

import torch

from gpusom.settings import Stimuli
from gpusom.stimuli.palette import Palette, digest_of_rows, of_colours, shuffled
from gpusom.wcs.archive import LAB, chip_colours, read_chips


@lru_cache(maxsize=4)
def wcs(settings: Stimuli) -> Palette:
    lab = read_chips(str(settings.path))[LAB].to_numpy()
    rgb = torch.from_numpy(chip_colours(str(settings.path)))[shuffled(len(lab))]
    return of_colours(rgb, settings, digest=digest_of_rows(torch.from_numpy(lab.copy())))
