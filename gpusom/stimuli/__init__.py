"""What agents see. Each source is a function from the `stimuli` settings to a `Palette`."""

import importlib

from gpusom.settings import Stimuli
from gpusom.stimuli.stimulus_set import Palette

# Each is the function of its own name in this module, which is imported when it is needed.
SOURCES = {"corners": "cube", "uniform": "cube", "size": "cube", "image": "pictures", "table": "tables", "wcs": "chips"}


def palette_of(settings: Stimuli) -> Palette:
    return getattr(importlib.import_module(f"gpusom.stimuli.{SOURCES[settings.kind]}"), settings.kind)(settings)
