"""Play the games of a batch of runs on an engine."""

from functools import cached_property

import torch

from gpusom.agents.concepts import Concepts
from gpusom.agents.lexicon.lexicon import Lexicon
from gpusom.agents.population.start import words_given
from gpusom.games.learning_maps import NO_MIND, Plasticity
from gpusom.kernels.streams import Purpose, mix
from gpusom.runtime import loop, waves
from gpusom.runtime.launcher import Arena
from gpusom.runtime.loop import CONSENSUS, HELD, PEAK, PLAYED, SKIPPED, WITNESS
from gpusom.settings.runs import Runs


class Games:
    """The lexicons of a batch of runs, and the games that change them."""

    def __init__(self, runs: Runs, concepts: Concepts) -> None:
        self.runs, self.concepts, self.engine, self.played = runs, concepts, concepts.engine, 0
        lanes = waves.lanes_for(runs.points[0], self.engine) if len(runs) == 1 else 1
        self.lexicon = Lexicon(
            len(runs), concepts.weights.shape[1], concepts.weights.shape[2], self.engine.device, lanes=lanes
        )
        self.status = torch.zeros(len(runs), 8, dtype=torch.int64, device=self.engine.device)
        self.status[:, CONSENSUS] = -1
        self.record: list[torch.Tensor] | None = None  # if a list, each stretch adds [run, game, 6] to it
        self.plasticity = Plasticity(runs, concepts) if runs.points[0].game.plastic else None

    @property
    def last_game(self) -> torch.Tensor:
        """[run]: how many games each has played, which is fewer if it stopped at consensus."""
        return torch.where(self.stopped, self.status[:, CONSENSUS], self.played)

    @property
    def stopped(self) -> torch.Tensor:
        return self._stops & (self.status[:, CONSENSUS] >= 0)

    def play(self, games: int) -> torch.Tensor:
        """[run, game]: which of the next games succeed."""
        self.skip_filled_words()
        self._arena.skip_words(self.status[:, SKIPPED].cpu())
        outcomes = torch.zeros(len(self.runs), games, dtype=torch.uint8, device=self.engine.device)
        if self.lexicon.lanes > 1 and self.record is None:
            self._play_in_waves(outcomes)
        else:
            self._play_in_order(outcomes)
        if self.plasticity:
            self.plasticity.refresh()
        return outcomes

    def skip_filled_words(self) -> None:
        """Make the next word that is coined come after all that `Lexicon.fill` has been given."""
        if self.lexicon.unused.any():
            given = self.runs.each(words_given).to(self.engine.device)
            self.status[:, SKIPPED].clamp_(min=self.lexicon.unused - given - self.played)
            self.lexicon.unused.zero_()

    def ask(self, asked: torch.Tensor) -> torch.Tensor:
        """The word, or -1, for each (run * agents + agent) * nodes + node in `asked`, which is sorted."""
        lexicon, device = self.lexicon, self.engine.device
        lexicon.prepare(self._arena.reserve, 0, 0, 0, 0)
        firsts = torch.arange(lexicon.pools + 1, device=device) * lexicon.agents // lexicon.lanes * lexicon.nodes
        keys, answers = mix(self.runs.keys(Purpose.POLL).to(device), self.last_game), torch.empty_like(asked)
        questions = keys, asked, torch.searchsorted(asked, firsts), answers, lexicon.lanes
        self._arena.launch(loop.poll, loop.Poll, lexicon.pools, *questions)
        return answers

    def _play_in_order(self, outcomes: torch.Tensor) -> None:
        device, recording, end = self.engine.device, self.record is not None, self.played + outcomes.shape[1]
        record = torch.zeros((*outcomes.shape, 5) if recording else 1, dtype=torch.int64, device=device)
        span, held = torch.tensor([self.played, outcomes.shape[1]], device=device), self.lexicon.held
        self.status[:, PLAYED], self.status[:, HELD] = self.played, held
        self.status[:, PEAK].clamp_(min=held)
        while ((self.status[:, PLAYED] < end) & ~self.stopped).any():
            self._arena.prepare(self.played, end)
            stretch = self.status, span, outcomes, record, int(recording), self._arena.reserve
            self._arena.launch(loop.play_stretch, loop.Stretch, len(self.runs), *stretch, recording=recording)
            self.lexicon.check()
        self.played = end
        if self.record is not None:
            self.record.append(torch.cat([record, outcomes[..., None]], 2))

    def _play_in_waves(self, outcomes: torch.Tensor) -> None:
        """Consensus can begin only in a game of agent 0 or of the witness, so those are played in order."""
        first, games, agents, device = self.played, outcomes.shape[1], self.lexicon.agents, self.engine.device
        pairs, scratch = (torch.empty(shape, dtype=torch.int64, device=device) for shape in ((games, 2), (agents,)))
        self._arena.launch(waves.cast, waves.Casting, games, pairs.new_tensor([first]), pairs)
        at = 0
        while at < games and not self.stopped.all():
            self._play_in_order(outcomes[:, at : at + 1])
            consensus, witness = self.status[0, CONSENSUS : WITNESS + 1].tolist()
            if self.stopped.all():
                break
            end = games if consensus >= 0 else waves.next_game_of(pairs, at + 1, witness % agents)
            for start in range(at + 1, end, window := waves.window_for(agents)):
                some = slice(start, min(start + window, end))
                self._play_window(pairs[some], scratch, outcomes[0, some], first + games)
            at = end
        self.played = first + games

    def _play_window(self, pairs: torch.Tensor, scratch: torch.Tensor, outcomes: torch.Tensor, end: int) -> None:
        lanes, held = self.lexicon.lanes, self.lexicon.held
        first, gains = pairs.new_tensor([self.played]), pairs.new_empty(len(pairs))
        for places, edges in self.engine.schedule(pairs, scratch, lanes):
            shares = torch.stack([edges[:-1], edges[1:]])
            while not torch.equal(shares[0], shares[1]):
                self._arena.prepare(self.played, end)
                wave = first, places, shares, outcomes, gains, lanes, self._arena.reserve
                self._arena.launch(waves.play_wave, waves.Wave, lanes, *wave)
        self.lexicon.check()
        self.status[:, PEAK] = self.status[:, PEAK].maximum(held + gains.cumsum(0).cummax(0).values[-1])
        self.played += len(pairs)

    @cached_property
    def _arena(self) -> Arena:
        """Made on first use, so that opening a stored simulation runs nobody's code."""
        return Arena(self.runs, self.concepts, self.lexicon, self.plasticity.mind if self.plasticity else NO_MIND)

    @cached_property
    def _stops(self) -> torch.Tensor:
        return self.runs.each(lambda point: point.game.stop_at_consensus, torch.bool).to(self.engine.device)
