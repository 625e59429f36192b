"""What agents see. Each source is a function from the `stimuli` settings to a `StimulusSet`."""

import importlib

from gpusom.settings import Stimuli
from gpusom.stimuli.stimulus_set import StimulusSet

# Each is the function of its own name in this module, which is imported when it is needed.
SOURCES = {"corners": "cube", "uniform": "cube", "size": "cube", "image": "pictures", "table": "tables", "wcs": "chips"}


def stimulus_set_of(settings: Stimuli) -> StimulusSet:
    return getattr(importlib.import_module(f"gpusom.stimuli.{SOURCES[settings.kind]}"), settings.kind)(settings)
