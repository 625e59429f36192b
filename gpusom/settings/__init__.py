"""Typed settings. Nothing here imports torch, so a mistyped one is refused at once."""

from gpusom.settings.channels import Channels
from gpusom.settings.experiment import Experiment
from gpusom.settings.game import Game
from gpusom.settings.map import Map
from gpusom.settings.population import Population
from gpusom.settings.stimuli import Stimuli

__all__ = ["Channels", "Experiment", "Game", "Map", "Population", "Stimuli"]
