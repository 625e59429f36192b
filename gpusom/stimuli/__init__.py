"""What agents see. Each source is a function from the `stimuli` settings to a `StimulusSet`."""

import pkgutil

from gpusom.settings import Stimuli
from gpusom.stimuli.stimulus_set import StimulusSet


def stimulus_set_of(settings: Stimuli) -> StimulusSet:
    return pkgutil.resolve_name(settings.source.make)(settings)


def feature_count(settings: Stimuli) -> int:
    """That maps have. Several domains are padded to the widest, and a further feature tells them apart."""
    widest = max(stimulus_set_of(domain).table.shape[1] for domain in settings.each_domain)
    return widest + bool(settings.domains)


def category_count(settings: Stimuli) -> int:
    """In all domains together."""
    return sum(stimulus_set_of(domain).categories for domain in settings.each_domain)
