"""The 330 Munsell chips of the World Color Survey."""

from collections.abc import Hashable
from functools import lru_cache

import torch

from gpusom.settings import Stimuli
from gpusom.stimuli.stimulus_set import StimulusSet, digest_of_rows, of_colours, shuffled
from gpusom.stimuli.wcs.archive import CHIPS, LAB, chip_colours, read_chips, survey_stamp


def wcs(settings: Stimuli) -> StimulusSet:
    return _chips(settings, survey_stamp(str(settings.path)))


@lru_cache(maxsize=4)
def _chips(settings: Stimuli, stamp: Hashable) -> StimulusSet:
    path = str(settings.path)
    rgb = torch.from_numpy(chip_colours(path))[shuffled(CHIPS)]
    lab = torch.tensor(read_chips(path)[LAB].to_numpy())
    # The light follows the dash, so that runs stored under another one still recognise their file.
    return of_colours(rgb, settings, digest=f"{digest_of_rows(lab)}-C")
