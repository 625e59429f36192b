"""The form that every source of stimuli takes."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from gpusom.kernels.streams import Purpose, stream
from gpusom.settings import Stimuli
from gpusom.stimuli import colours


@dataclass(frozen=True, eq=False)
class StimulusSet:
    """A stimulus is a row of the table, drawn uniformly, plus uniform noise on each feature.

    Generated stimuli have a few rows and noise. Observed ones have many rows in random order, and `labels`.
    """

    table: torch.Tensor  # [view * row, feature] float32; a second view is that of the colour-blind
    noise: float = 0.0
    clip: bool = False  # to the unit cube
    categories: int = 8
    labels: torch.Tensor | None = None  # [row]: its category
    names: Sequence[str] = ()  # of the categories, if the data name them
    features: Sequence[str] = ()  # their names, if a table gives them
    places: Sequence[int] = ()  # where each part of the rows starts that some agents live among
    copies: torch.Tensor | None = None  # [observation + 1]: its first row, if frequent ones are repeated
    space: str | None = "rgb"  # None for what is not a colour
    centre: Sequence[float] = (0.5,)  # the data's own values at the middle of the unit cube
    side: Sequence[float] = (1,)  # and the cube's sides in their units
    digest: str = ""  # of a user's data, so that a changed file is noticed

    @property
    def rows(self) -> int:
        return len(self.table if self.labels is None else self.labels)

    def categorise(self, stimuli: torch.Tensor) -> torch.Tensor:
        """Of generated stimuli: the nearest corner of the cube, or on a line, one of equal stretches."""
        if stimuli.shape[-1] == 1:
            return (stimuli[..., 0] * self.categories).long().clamp(0, self.categories - 1)
        return corner_of(stimuli)

    def in_own_units(self, stimuli: np.ndarray) -> np.ndarray:
        return (stimuli.astype(float) - 0.5) * self.side + self.centre

    def as_seen(self, values: np.ndarray) -> np.ndarray:
        """[stimulus, feature] as maps take it, from sRGB or from the table's own units."""
        if self.space:
            return colours.in_cube(values, self.space)
        return ((values - self.centre) / self.side + 0.5).astype(np.float32)

    def shown(self, stimuli: np.ndarray) -> np.ndarray:
        """[stimulus, 3] sRGB: the true colour, or else the first three features."""
        if self.space:
            return colours.to_rgb(self.in_own_units(stimuli.clip(-10, 10)), self.space).clip(0, 1)
        return stimuli[:, np.arange(3) % stimuli.shape[1]].clip(0, 1)


def corner_of(stimuli: torch.Tensor) -> torch.Tensor:
    first = stimuli[..., :3] > 0.5
    return (first * torch.tensor([4, 2, 1], device=stimuli.device)[3 - first.shape[-1] :]).sum(-1)


def shuffled(count: int) -> torch.Tensor:
    """The same order whatever the seed. Each run starts at its own place in it."""
    return torch.from_numpy(stream(0, Purpose.PIXELS, torch.arange(count)).numpy().argsort())


def digest_of_rows(*tables: torch.Tensor) -> str:
    digest = hashlib.sha256()
    for table in tables:
        digest.update(table.contiguous().numpy().data)
    return digest.hexdigest()[:16]


def of_colours(rgb: torch.Tensor, settings: Stimuli, **fields: object) -> StimulusSet:
    """Observed colours, in sRGB and in random order, as agents see them under these settings."""
    space = settings.colour_space
    views = [rgb.numpy(), *([colours.as_seen_with(rgb.numpy(), settings.deficiency)] if settings.colour_blind else [])]
    table = torch.cat([torch.from_numpy(colours.in_cube(view, space)) for view in views])
    centre, side = colours.CUBES[space]
    return StimulusSet(table, space=space, centre=centre, side=(side,), **{"labels": corner_of(rgb)} | fields)  # type: ignore[arg-type]
