"""Play the games of a batch of runs on an engine."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import torch

from gpusom.concepts import Concepts
from gpusom.games import naming
from gpusom.games.rule import Rule
from gpusom.games.rules.likelihood import rule as likelihood
from gpusom.games.world import Knob, Model
from gpusom.kernels.engine import Engine
from gpusom.kernels.lattice import Lattice, nearby
from gpusom.kernels.link import Function, Program
from gpusom.kernels.streams import Purpose
from gpusom.lexicon.lexicon import Lexicon
from gpusom.maps.training import lattice_of
from gpusom.runs import Runs


class Games:
    """The lexicons of a batch of runs, and the games that change them."""

    def __init__(self, runs: Runs, concepts: Concepts, engine: Engine) -> None:
        self.runs, self.engine, self.rule, self.played = runs, engine, likelihood, 0
        lattice = lattice_of(runs.points[0].map)
        radii, radius = runs.kinds(lambda point: point.game.radius)
        near, bmus = _near_tables(lattice, radii).to(engine.device), concepts.bmus(engine)
        per_run = torch.stack([runs.keys(Purpose.GAMES), concepts.map_set, radius], 1).to(engine.device)
        self._model = Model(bmus, near, None, per_run, bmus.shape[2], near.shape[2], 0)
        self._linked: dict[Function, tuple[Program, Model]] = {}
        totals = any(point.game.unknown == "lexicon" for point in runs.points)
        self.lexicon = Lexicon(len(runs), bmus.shape[1], lattice.nodes, engine.device, totals)
        # In rows of the greatest length: each stored word may double a row, and pooling needs a tally.
        self._reserve = 2 * self.rule.stores * (1 + totals) + 2 * near.shape[2]

    def play(self, games: int) -> torch.Tensor:
        """[run, game]: which of the next games succeed."""
        lexicon, device, end = self.lexicon, self.engine.device, self.played + games
        program, model = self._link(naming.play_stretch)
        outcomes = torch.empty(lexicon.runs, games, dtype=torch.uint8, device=device)
        played = torch.full((lexicon.runs,), self.played, device=device)
        span = torch.tensor([self.played, games], device=device)
        while played.min() < end:
            lexicon.prepare(self._reserve, min(4 * end, 8 * lexicon.agents * lexicon.nodes), 2 * end)
            stretch = naming.Stretch(model, lexicon.rows, played, span, outcomes, self._reserve)
            self.engine.launch(program, stretch, lexicon.runs)
            lexicon.check()
        self.played = end
        return outcomes

    def _link(self, entry: Function) -> tuple[Program, Model]:
        if entry not in self._linked:
            program, knobs = _with_knobs(self.rule, entry)
            values = self.runs.each(lambda point: [int(knob.read(point)) for knob in knobs])
            model = self._model._replace(knobs=values.to(self.engine.device), knob_count=len(knobs))
            self._linked[entry] = program, model
        return self._linked[entry]


@cache
def _with_knobs(rule: Rule, entry: Function) -> tuple[Program, list[Knob]]:
    """The program, with each knob that it reads replaced by that knob's column."""
    program = rule.program(entry)
    used = (value for function in program.functions() for value in program.uses(function).values())
    knobs = list(dict.fromkeys(value for value in used if isinstance(value, Knob)))
    return replace(program, swaps=(*program.swaps, *((knob, k) for k, knob in enumerate(knobs)))), knobs


def _near_tables(lattice: Lattice, radii: Sequence[float]) -> torch.Tensor:
    tables = [nearby(lattice, radius) for radius in radii]
    near = np.full((len(tables), lattice.nodes, max(table.shape[1] for table in tables)), -1, np.int16)
    for padded, table in zip(near, tables, strict=True):
        padded[:, : table.shape[1]] = table
    return torch.from_numpy(np.where(near < 0, np.int16(lattice.nodes), near))
