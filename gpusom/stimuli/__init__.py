"""What agents see. Each source is a function from the `stimuli` settings to a `StimulusSet`."""

import pkgutil

from gpusom.settings import Stimuli
from gpusom.stimuli.stimulus_set import StimulusSet


def stimulus_set_of(settings: Stimuli) -> StimulusSet:
    return pkgutil.resolve_name(settings.source.make)(settings)


def feature_count(settings: Stimuli) -> int:
    """That maps have. Several domains are padded to the widest, and a further feature tells them apart."""
    own = stimulus_set_of(settings).table.shape[1]
    others = [stimulus_set_of(Stimuli(kind=kind)).table.shape[1] for kind in settings.domains]
    return max(own, *others) + 1 if others else own
