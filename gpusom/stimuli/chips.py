"""The 330 Munsell chips of the World Color Survey."""

from collections.abc import Hashable
from functools import lru_cache

import torch

from gpusom.colours import ILLUMINANT_C
from gpusom.settings import Stimuli
from gpusom.stimuli.palette import Palette, digest_of_rows, of_colours, shuffled
from gpusom.wcs.archive import CHIPS, LAB, chip_colours, read_chips, survey_stamp


def wcs(settings: Stimuli) -> Palette:
    return _chips(settings, survey_stamp(str(settings.path)))


@lru_cache(maxsize=4)
def _chips(settings: Stimuli, stamp: Hashable) -> Palette:
    path = str(settings.path)
    rgb = torch.from_numpy(chip_colours(path))[shuffled(CHIPS)]
    # Digested as given, since the last bits of a conversion can differ between machines.
    lab = torch.tensor(read_chips(path)[LAB].to_numpy())
    light = torch.tensor(ILLUMINANT_C, dtype=torch.float64)
    return of_colours(rgb, settings, digest=digest_of_rows(lab, light))
