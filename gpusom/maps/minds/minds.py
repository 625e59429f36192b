"""Agents that learn from contexts, words and speakers, and answer the six questions."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from gpusom.errors import GpusomError
from gpusom.io import files
from gpusom.io.files import AnyPath
from gpusom.kernels.devices import widen
from gpusom.kernels.engine import Engine, choose_engine
from gpusom.kernels.streams import Purpose, stream
from gpusom.maps.arrays import as_batch, as_objects
from gpusom.maps.defaults import AS_IN_EXPERIMENTS
from gpusom.maps.minds import stored
from gpusom.maps.minds.symbols import Symbols
from gpusom.maps.som import SOM
from gpusom.maps.starts import source_of
from gpusom.maps.training import random_start, scales_of, schedule_of
from gpusom.settings import Channels, Experiment
from gpusom.settings.fields import Spec
from gpusom.settings.runs import Runs

CONTEXT, EXPRESSION, IDENTITY = range(3)
TOLERANCE = 0.1
LATER_RATE = 0.1  # where the learning rate starts in every lesson after the first


class Judgement(NamedTuple):
    would_say: np.ndarray  # [map, query]
    acceptance: np.ndarray  # [map, query], from 0 to 1


class Found(NamedTuple):
    query: torch.Tensor  # [1 or map, query, feature]
    given: torch.Tensor  # the features that any query has
    node: torch.Tensor  # [map, query]


class Minds:
    """`maps` agents, each with one map over three weighted channels: context, expression and identity.

    Contexts are [feature], [item, feature] or [map, item, feature]. Words and agents are any hashable
    values: one, a list, or a list per map. Answers are NumPy arrays [map, query], with None where the
    agent has no answer. Further `options` are those of `gpusom.SOM`.
    """

    def __init__(
        self,
        features: int,
        rows: int = 12,
        cols: int = 8,
        maps: int = 1,
        channels: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        if refused := {"metric", "scale"} & set(options):
            raise GpusomError(f"Minds take no {min(refused)}: `channels` weighs what they learn")
        if np.ndim(options.get("seed", 0)):
            raise GpusomError("Minds take one seed for all maps")
        som = SOM(rows, cols, maps, **AS_IN_EXPERIMENTS | options)
        self.settings = som.settings
        self.lattice = som.lattice
        self.engine = som.engine
        self.seed = som.seed
        self.channels = Channels(word_width=64, agent_width=128).replace(channels or {})
        self.features = Spec(int, 1, "", 1, 100_000).check("features", features)
        device = self.engine.device
        self.words = Symbols("word", self.channels.word_width, som.maps, device)
        self.agents = Symbols("agent", self.channels.agent_width or 128, som.maps, device)
        self._widths = [self.features, self.words.width, self.agents.width]
        self.lessons = 0
        self.weights = torch.zeros(som.maps, self.lattice.nodes, sum(self._widths), dtype=torch.float32, device=device)
        self._start(stream(self.seed, Purpose.START, torch.arange(som.maps)))
        sizes = torch.tensor([self.channels.context, self.channels.expression, self.channels.identity])
        self._scales = scales_of(sizes.repeat_interleave(torch.tensor(self._widths))).to(device)

    @classmethod
    def like(cls, point: Experiment, features: int, maps: int, engine: Engine) -> Self:
        """With the settings of an experiment."""
        options: dict[str, Any] = point.map.to_dict() | {
            "seed": point.seed,
            "device": engine.device,
            "engine": engine.name,
        }
        return cls(
            features, maps=maps, channels=point.channels.to_dict() | {"agent_width": point.agent_width}, **options
        )

    @classmethod
    def for_runs(cls, features: int, runs: Runs, engine: Engine) -> Self:
        """One for each run of a point, which starts the same in any batch."""
        self = cls.like(runs.points[0], features, len(runs), engine)
        self._start(runs.keys(Purpose.START))
        return self

    def save(self, path: AnyPath) -> None:
        """Write all that they have learnt to a safetensors file. Words and agents must be text, numbers or tuples."""
        options = {"features": self.features, "maps": len(self.weights), "seed": self.seed}
        notes = {
            "options": options | self.settings.to_dict() | {"channels": self.channels.to_dict()},
            "lessons": self.lessons,
            "words": stored.plain_names(self.words),
            "agents": stored.plain_names(self.agents),
        }
        tensors = {"weights": self.weights} | stored.tensors_of(self.words) | stored.tensors_of(self.agents)
        files.save_tensors(files.as_path(path, "path"), "minds", tensors, notes)

    @classmethod
    def load(cls, path: AnyPath, device: str = "auto", engine: str = "auto") -> Self:
        """Open a file that `save` wrote, on any `device` and `engine`. Lessons go on as they would have."""
        path = files.as_path(path, "path")
        runner = choose_engine(device, engine)
        tensors, notes = files.load_tensors(path, "minds")
        with files.reading(path):
            options = notes["options"]
            weights = tensors["weights"]
            nodes = options["rows"] * options["cols"]
            domains = max(1, weights.shape[1] // nodes)
            files.check_tensor("weights", weights, torch.float32, [options["maps"], domains * nodes, weights.shape[2]])
            self = cls(**options, device=runner.device, engine=runner.name)
            files.check_tensor("weights", weights, torch.float32, [*weights.shape[:2], sum(self._widths)], files.FINITE)
            self.weights = weights.to(runner.device)
            self.lessons = Spec(int, 0, "", 0, 2**62).check("lessons", notes["lessons"])
            stored.restore(self.words, notes["words"], tensors)
            stored.restore(self.agents, notes["agents"], tensors)
        return self

    def _start(self, keys: torch.Tensor) -> None:
        self.weights[..., : self.features] = random_start(keys, self.lattice.nodes, self.features, self.engine)

    def learn(self, contexts: Any = None, words: Any = None, speakers: Any = None) -> Self:
        """A lesson of `steps` examples: these, shuffled and repeated as needed. Any channel may be None.

        The first lesson orders the map. Later ones adjust it, with the final σ and a low rate.
        """
        if self.weights.shape[1] != self.lattice.nodes:
            raise GpusomError("agents with a map for each of several domains answer questions, but take no lessons")
        x = None if contexts is None else self._contexts(contexts)
        self._input(x, *(torch.full(np.atleast_2d(as_objects(n)).shape, -1) for n in (words, speakers)))
        if x is None and words is None and speakers is None:
            raise GpusomError("give at least one of contexts, words and speakers")
        word = self.words.find(words, learn=True)
        who = self.agents.find(speakers, learn=True)
        table = self._input(x, word, who)
        table = table[:, stream(self.seed, Purpose.TRAINING, self.lessons, torch.arange(table.shape[1])).argsort()]
        self.words.meet(word)
        self.agents.meet(who)
        later = {"sigma_start": self.settings.sigma_end, "rate_start": min(LATER_RATE, self.settings.rate_start)}
        schedule = schedule_of(self.settings.replace(later if self.lessons else {}))
        source = source_of(table * self._scales, torch.zeros(len(self.weights), dtype=torch.int64), in_order=True)
        scaled = self.weights * self._scales
        self.engine.train(scaled, source, self.lattice, schedule, missing=True)
        self.weights = scaled / self._scales
        self.lessons = self.lessons + 1
        return self

    def name(self, contexts: Any) -> np.ndarray:
        """A word for each context."""
        return self.name_for(contexts, None)

    def name_for(self, contexts: Any, addressee: Any) -> np.ndarray:
        """The word that the addressee would use for each context."""
        return self.words.names(
            self._read(self._find(contexts, None, addressee).node, EXPRESSION, self.words.strongest)
        )

    def point_at(self, word: Any, contexts: Any) -> np.ndarray:
        """[map]: which of the contexts the word means, by its place in the list."""
        return self.point_as_meant_by(word, None, contexts)

    def point_as_meant_by(self, word: Any, speaker: Any, contexts: Any) -> np.ndarray:
        """[map]: which of the contexts this speaker means by the word."""
        query, given, node = self._find(contexts, _needed(word), speaker)
        gaps = ((query[..., given] - _at(self.weights[..., given], node)) * self._scales[given]).nan_to_num_(0.0)
        return widen(gaps).square().sum(2).argmin(1).cpu().numpy()

    def judge(self, words: Any, contexts: Any, tolerance: float = TOLERANCE) -> Judgement:
        """Whether the agent would say each word for its context, and how acceptable the word is there.

        Acceptance is the word's strength at the BMU for both. It fades as that node lies farther from the
        context than the context's own BMU does, on a Gaussian of width `tolerance`.
        """
        both = self._find(contexts, _needed(words))
        own = self._find(contexts)
        would_say = self._read(own.node, EXPRESSION, self.words.strongest) == self.words.find(words)
        return Judgement(would_say.cpu().numpy(), self._acceptance(words, both, own, tolerance))

    def who_said(self, words: Any, contexts: Any) -> np.ndarray:
        """Who probably said each word for its context."""
        return self.agents.names(self._read(self._find(contexts, _needed(words)).node, IDENTITY, self.agents.strongest))

    def active_vocabulary(self, contexts: Any = None) -> list[set[Hashable]]:
        """For each map, the words that it would say for some of the contexts; by default, those of its nodes."""
        return [set(words) - {None} for words in self.name(self._or_own(contexts))]

    def passive_vocabulary(self, contexts: Any = None, least: float = 0.2) -> list[set[Hashable]]:
        """For each map, those words and all others whose acceptance for some of the contexts reaches `least`."""
        vocabularies = self.active_vocabulary(contexts)
        contexts = self._or_own(contexts)
        own = self._find(contexts)
        for word in self.words.places:
            acceptance = self._acceptance(word, self._find(contexts, word), own, TOLERANCE)
            for k in np.flatnonzero(acceptance.max(1) >= least):
                vocabularies[k].add(word)
        return vocabularies

    def neighbours_of(self, word: Hashable, count: int = 2) -> list[set[Hashable]]:
        """For each map, the `count` other words whose typical contexts lie nearest to this word's."""
        place = int(self.words.find(_needed(word)))
        contexts, held, _ = self.weights.split(self._widths, 2)
        strengths = self.words.strengths(held).clamp(min=0) ** 2  # [map, node, word]
        centres = strengths.mT @ widen(contexts) / strengths.sum(1)[..., None]
        gaps = (centres - centres[:, place, None]).norm(dim=2).nan_to_num(torch.inf)
        gaps[:, place] = torch.inf
        gaps, nearest = gaps.sort(stable=True)
        return [set(words) - {None} for words in self.words.names(nearest.where(gaps < 1e11, -1)[:, :count])]

    def goes_with(self, word: Hashable, nouns: Mapping[Hashable, Any], least: float = 0.5) -> list[set[Hashable]]:
        """For each map, the nouns that the word can qualify. `nouns` gives the context that each calls to mind."""
        fits = self.judge(word, list(nouns.values())).acceptance >= least
        return [{noun for noun, fit in zip(nouns, row, strict=True) if fit} for row in fits]

    def _or_own(self, contexts: Any) -> Any:
        return self.weights[..., : self.features] if contexts is None else contexts

    def _contexts(self, contexts: Any) -> torch.Tensor:
        if isinstance(contexts, list | tuple):
            contexts = [each.tolist() if isinstance(each, torch.Tensor) else each for each in contexts]
        if contexts is None or 0 in np.shape(contexts):
            raise GpusomError("there are no contexts")
        if np.ndim(contexts) < 2:  # one context, or several of one feature each
            contexts = np.reshape(as_objects(contexts), (-1, 1) if self.features == 1 else (1, -1))
        x, _ = as_batch(contexts, "contexts", self.engine.device, gaps=True)
        if x.shape[2] != self.features or len(x) not in (1, len(self.weights)):
            raise GpusomError(
                f"contexts need {self.features} features, for all maps or for each of {len(self.weights)}"
            )
        return x

    def _input(self, x: torch.Tensor | None, word: torch.Tensor, who: torch.Tensor) -> torch.Tensor:
        """[1 or map, item, feature], with NaN for what is left out."""
        parts = [self.weights.new_full((1, 1, self.features), torch.nan) if x is None else x]
        parts += [self.words.encode(word), self.agents.encode(who)]
        try:
            shape = np.broadcast_shapes(*(part.shape[:2] for part in parts))
        except ValueError:
            counts = [part.shape[1] for part in parts]
            raise GpusomError(
                "contexts, words and agents must be equally many, not {}, {} and {}".format(*counts)
            ) from None
        if shape[1] == 0:
            raise GpusomError("there are no examples")
        return torch.cat([part.expand(*shape, -1) for part in parts], 2)

    def _find(self, contexts: Any, words: Any = None, agents: Any = None) -> Found:
        query = self._input(self._contexts(contexts), self.words.find(words), self.agents.find(agents))
        if (absent := query.isnan()).all(2).any():
            raise GpusomError("a query needs at least one channel")
        given = (~absent.flatten(0, 1).all(0)).nonzero()[:, 0]
        weights, x = (values.index_select(2, given).mul_(self._scales[given]) for values in (self.weights, query))
        return Found(query, given, self.engine.search(weights, x, missing=bool(x.isnan().any())))

    def _read(self, node: torch.Tensor, channel: int, read: Callable[[torch.Tensor], torch.Tensor]) -> torch.Tensor:
        """What `read` makes of a channel at nodes [map, query]. No node is read more often than it must be."""
        held = self.weights.split(self._widths, 2)[channel]
        return _at(read(held), node) if node.shape[1] > self.lattice.nodes else read(_at(held, node))

    def _acceptance(self, words: Any, both: Found, own: Found, tolerance: float) -> np.ndarray:
        """`both` was found with the words, and `own` without them."""
        word = self.words.find(words).expand(both.node.shape)
        seen = self.weights[..., : self.features]
        some, which = word.clamp(min=0).unique(return_inverse=True)
        strengths = self._read(both.node, EXPRESSION, lambda held: self.words.strengths(held, some))
        strength = strengths.gather(2, which[..., None].to(strengths.device))[..., 0].cpu().numpy()
        strength *= (word >= 0).cpu().numpy()
        # In NumPy, so that the bits are the same on any device.
        gaps = ((both.query[..., : self.features] - _at(seen, found.node)).cpu().numpy() for found in (both, own))
        far, near = (np.nansum(gap**2, 2) for gap in gaps)
        return strength.clip(0, 1) * np.exp((far - near).clip(min=0) / (-2 * tolerance**2))


def overlap(ones: list[set[Hashable]], others: list[set[Hashable]]) -> np.ndarray:
    """[map]: the Jaccard index of two agents' answers, such as those of `neighbours_of`; NaN if both are empty."""
    return np.array([len(a & b) / len(a | b) if a | b else np.nan for a, b in zip(ones, others, strict=True)])


def _needed(word: Any) -> Any:
    if word is None:
        raise GpusomError("this query needs a word")
    return word


def _at(values: torch.Tensor, node: torch.Tensor) -> torch.Tensor:
    """[map, query, ...] from [map, node, ...]."""
    return values[torch.arange(len(values), device=values.device)[:, None], node.to(values.device)]
