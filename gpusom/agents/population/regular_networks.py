"""Rings and lattices, in which every agent has as many neighbours."""

import math

import numpy as np

from gpusom.agents.population.adjacency import Adjacency
from gpusom.settings import Population


def ring(population: Population, seed: int) -> Adjacency:
    steps = _steps_around(population.size, population.mean_degree // 2)
    hearers = np.arange(population.size, dtype=np.int32)[:, None] + steps
    hearers %= population.size
    return Adjacency.regular(hearers)


def ring_edges(population: Population) -> int:
    return population.size * min(population.mean_degree, population.size - 1)


def lattice(population: Population, seed: int) -> Adjacency:
    """A torus with four neighbours."""
    side = math.isqrt(population.size)
    agent = np.arange(population.size, dtype=np.int32).reshape(side, side)
    moves = [(step, axis) for step in _steps_around(side, 1) for axis in (0, 1)]
    hearers = np.empty((population.size, len(moves)), np.int32)
    for column, (step, axis) in enumerate(moves):
        hearers[:, column] = np.roll(agent, step, axis).ravel()
    return Adjacency.regular(hearers)


def lattice_edges(population: Population) -> int:
    """With a side of two, an agent's neighbours either way are the same."""
    return population.size * (4 if population.size > 4 else 2)


def _steps_around(places: int, reach: int) -> np.ndarray:
    """Forward steps around a circle, to each other place that is within reach either way."""
    steps = np.arange(1, reach + 1, dtype=np.int32)
    return np.union1d(steps, places - steps)
