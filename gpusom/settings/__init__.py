"""Typed settings. Nothing here imports torch, so a mistyped one is refused at once."""

from gpusom.settings.experiment import Experiment, Game, Map, Population, Stimuli

__all__ = ["Experiment", "Game", "Map", "Population", "Stimuli"]
