"""What agents see. Each source is a function from the `stimuli` settings to a `Palette`."""

from collections.abc import Callable

from gpusom.settings import Stimuli
from gpusom.stimuli.cube import corners, uniform
from gpusom.stimuli.palette import Palette
from gpusom.stimuli.pictures import image

SOURCES: dict[str, Callable[[Stimuli], Palette]] = {"corners": corners, "uniform": uniform, "image": image}


def palette_of(settings: Stimuli) -> Palette:
    return SOURCES[settings.kind](settings)
