"""The form that every source of stimuli takes."""

from dataclasses import dataclass

import torch


@dataclass(frozen=True, eq=False)
class Palette:
    """A stimulus is a row of the table, drawn uniformly, plus uniform noise on each feature."""

    table: torch.Tensor  # [row, feature] float32
    noise: float = 0.0
    clip: bool = False  # to the unit cube
    # Whether the rows are observations, in random order. A run then sets some aside as its topics.
    observed: bool = False
    digest: str = ""  # of a user's data, so that a changed file is noticed

    @property
    def categories(self) -> int:
        return 8

    def categorise(self, stimuli: torch.Tensor) -> torch.Tensor:
        """A colour's category is the nearest corner of the RGB cube."""
        return ((stimuli > 0.5) * torch.tensor([4, 2, 1], device=stimuli.device)).sum(-1)
