"""Typed settings. Nothing here imports torch, so a mistyped one is refused at once."""

from gpusom.settings.experiment import Channels, Experiment, Game, Map, Population, Stimuli

__all__ = ["Channels", "Experiment", "Game", "Map", "Population", "Stimuli"]
