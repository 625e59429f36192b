"""The games again, in plain Python with dictionaries and exact fractions. It shares no code with gpusom."""

import math
from collections import Counter, defaultdict
from fractions import Fraction
from pathlib import Path

MASK = 2**64 - 1


def mix(key, counter):
    z = (key + counter * 0x9E3779B97F4A7C15) & MASK
    z = ((z ^ z >> 30) * 0xBF58476D1CE4E5B9) & MASK
    z = ((z ^ z >> 27) * 0x94D049BB133111EB) & MASK
    return z ^ z >> 31


def below(bits, n):
    return bits * n >> 64


def positions(rows, cols, hexagonal):
    return [
        (col + row % 2 / 2, row * math.sqrt(3) / 2) if hexagonal else (col, row)
        for row in range(rows)
        for col in range(cols)
    ]


class Likelihood:
    success = "best"

    def __init__(self, simulation, run):
        self.experiment = experiment = simulation.runs.points[simulation.runs.point[run]]
        self.game = experiment.game
        self.population = experiment.population
        self.weights = simulation.weights[run].cpu().numpy()
        self.topics = simulation.topics[run].cpu().numpy()
        self.bmus = [[self.nearest(agent, x) for x in self.topics] for agent in range(self.population.size)]
        self.key = mix(mix(mix(0x9E3779B97F4A7C15, experiment.seed), 4), int(simulation.runs.repetition[run]))
        places = positions(experiment.map.rows, experiment.map.cols, experiment.map.topology == "hex")
        gaps = [sorted((round(math.dist(a, b), 9), node) for node, b in enumerate(places)) for a in places]
        self.near = [[node for gap, node in row if gap <= getattr(self, "radius", self.game.radius)] for row in gaps]
        self.lexicon = [defaultdict(Counter) for _ in self.bmus]
        self.free = self.population.free
        languages = self.population.languages
        self.first_word = 8 * (languages + (self.free < len(self.bmus)))
        for agent, bmus in enumerate(self.bmus):
            for bmu, (r, g, b) in sorted(zip(bmus, (self.topics > 0.5).tolist(), strict=True)):
                if agent >= self.free or languages:
                    language = min(agent * languages // self.free, languages) if agent < self.free else languages
                    self.lexicon[agent][bmu][int(8 * language + 4 * r + 2 * g + b)] = 1
        self.outcomes = []
        self.peak = 0
        self.consensus = None
        self.watch()

    def nearest(self, agent, x):
        return int(((x.astype(float) - self.weights[agent]) ** 2).sum(1).argmin())

    def entries(self):
        return sorted(
            [agent, node, word, count]
            for agent, nodes in enumerate(self.lexicon)
            for node, counts in nodes.items()
            for word, count in counts.items()
        )

    def at_node(self, agent, node, word):
        counts = self.lexicon[agent][node]
        return counts[word] if self.game.likelihood == "pooled" else Fraction(counts[word], counts.total() or 1)

    def score(self, agent, bmu, word):
        join = sum if self.game.likelihood == "pooled" else max
        return join(self.at_node(agent, node, word) for node in self.near[bmu])

    def known(self, agent, bmu):
        return {word for node in self.near[bmu] for word in self.lexicon[agent][node]}

    def best(self, agent, bmu, dice, score):
        def merit(word):
            return score(word), -word if self.game.ties == "oldest" else mix(dice, word)

        return max(self.known(agent, bmu), key=merit, default=None)

    def choose(self, agent, bmu, dice):
        return self.best(agent, bmu, dice, lambda word: self.score(agent, bmu, word))

    def coin(self, agent, bmu, word):
        self.lexicon[agent][bmu][word] = 1

    def succeed(self, agent, bmu, word):
        if self.game.credit == "source":
            bmu = max(self.near[bmu], key=lambda node: self.at_node(agent, node, word))
        self.lexicon[agent][bmu][word] += 1

    def speaker_fails(self, agent, bmu, word):
        pass

    def hearer_fails(self, agent, bmu, word):
        nodes = [bmu] if self.game.unknown == "node" else list(self.lexicon[agent])
        if not any(word in self.lexicon[agent][node] for node in nodes):
            self.lexicon[agent][bmu][word] = 1

    def happens(self, which, chance):
        return mix(self.dice, which) >> 11 < int(chance * 2**53)

    def hearer_for(self, speaker):
        size = self.population.size
        count = self.population.communities
        others = [agent for agent in range(size) if agent != speaker]
        if self.population.network == "ring":
            others = [agent for agent in others if (agent - speaker) % size in (1, size - 1)]
        if self.population.network == "communities":
            outside = self.happens(6, self.population.mixing)
            others = [agent for agent in others if (agent * count // size != speaker * count // size) == outside]
        return others[below(mix(self.dice, 2), len(others))]

    def look(self, agent, topic, dice):
        if not self.game.perception_noise:
            return self.bmus[agent][topic]
        noise = [((mix(dice, -1 - k) >> 43) + 0.5) / 2**20 - 1 for k in range(3)]
        return self.nearest(agent, self.topics[topic] + [self.game.perception_noise * u for u in noise])

    def understands(self, hearer, bmu, topic, word):
        if self.game.distractors:
            dice = mix(self.dice, 8)
            others = [other for other in range(len(self.topics)) if other != topic]
            fit = self.score(hearer, bmu, word), mix(dice, 0) ^ 1 << 63
            draws = [mix(dice, k + 1) for k in range(self.game.distractors)]
            seen = [(self.look(hearer, others[below(bits, len(others))], bits), bits) for bits in draws]
            return fit[0] > 0 and all(fit > (self.score(hearer, at, word), mix(b, 0) ^ 1 << 63) for at, b in seen)
        if (self.success if self.game.success == "auto" else self.game.success) == "any":
            return word in self.known(hearer, bmu)
        return word == self.choose(hearer, bmu, mix(self.dice, 5))

    def play(self):
        new = self.first_word + len(self.outcomes)
        self.dice = mix(self.key, len(self.outcomes))
        speaker = below(mix(self.dice, 1), len(self.bmus))
        hearer = self.hearer_for(speaker)
        topic = below(mix(self.dice, 3), len(self.topics))
        said_at = self.look(speaker, topic, mix(self.dice, 4))
        heard_at = self.look(hearer, topic, mix(self.dice, 5))
        said = self.choose(speaker, said_at, mix(self.dice, 4))
        success = False
        if said is None and speaker < self.free:
            said = new
            self.coin(speaker, said_at, said)
        if said is not None:
            heard = new if self.happens(7, self.game.transmission_noise) else said
            success = self.understands(hearer, heard_at, topic, heard)
            if speaker < self.free:
                (self.succeed if success else self.speaker_fails)(speaker, said_at, said)
            if hearer < self.free:
                (self.succeed if success else self.hearer_fails)(hearer, heard_at, heard)
        self.outcomes.append(success)
        self.watch()

    def watch(self):
        self.peak = max(self.peak, sum(len(counts) for nodes in self.lexicon for counts in nodes.values()))
        if self.consensus is None and all(self.agreed(topic) for topic in range(len(self.topics))):
            self.consensus = len(self.outcomes)

    def agreed(self, topic):
        known = [self.known(agent, bmus[topic]) for agent, bmus in enumerate(self.bmus)]
        return len(known[0]) == 1 and all(words == known[0] for words in known)


class Posterior(Likelihood):
    def choose(self, agent, bmu, dice):
        uses = sum(self.lexicon[agent].values(), Counter())
        return self.best(
            agent, bmu, dice, lambda word: self.score(agent, bmu, word) * Fraction(uses[word], uses.total())
        )


class Association(Likelihood):
    success = "any"

    def score(self, agent, bmu, word):
        return max(self.lexicon[agent][node][word] for node in self.near[bmu])

    def coin(self, agent, bmu, word):
        self.lexicon[agent][bmu].setdefault(word, self.game.first_score)

    hearer_fails = coin

    def succeed(self, agent, bmu, word):
        counts = self.lexicon[agent][bmu]
        counts[word] = min(counts[word] + self.game.gain, self.game.top_score)

    def speaker_fails(self, agent, bmu, word):
        self.lexicon[agent][bmu] -= Counter({word: self.game.loss})


class Inhibition(Association):
    def succeed(self, agent, bmu, word):
        super().succeed(agent, bmu, word)
        for counts in (self.lexicon[agent][node] for node in self.near[bmu]):
            counts -= Counter({other: self.game.inhibition for other in counts if other != word})


class Minimal(Association):
    radius = 0

    def choose(self, agent, bmu, dice):
        words = list(self.lexicon[agent][bmu])
        return words[below(dice, len(words))] if words else None

    def coin(self, agent, bmu, word):
        self.lexicon[agent][bmu].setdefault(word, 1)

    hearer_fails = coin

    def succeed(self, agent, bmu, word):
        if self.happens(9, self.game.beta):
            self.lexicon[agent][bmu] = Counter({word: self.lexicon[agent][bmu][word]})

    def speaker_fails(self, agent, bmu, word):
        pass


class Imitation(Minimal):
    """examples/imitation.py"""

    def succeed(self, agent, bmu, word):
        pass

    def hearer_fails(self, agent, bmu, word):
        if self.happens(9, self.game.own.get("openness", 1)):
            self.lexicon[agent][bmu] = Counter({word: self.lexicon[agent][bmu][word] + 1})


MODELS = {
    model.__name__.lower(): model for model in (Likelihood, Posterior, Association, Inhibition, Minimal, Imitation)
}


def assert_equals_plain_model(simulation, games):
    models = [
        MODELS[Path(simulation.runs.points[0].game.rule).stem](simulation, run) for run in range(len(simulation.runs))
    ]
    entries = simulation.advance(games).lexicon.entries().cpu()
    measured = simulation.measure(["peak_words", "consensus_game"])
    for run, model in enumerate(models):
        for _ in range(games):
            model.play()
        assert entries[entries[:, 0] == run, 1:].tolist() == model.entries()
        assert measured["cs"][run] == sum(model.outcomes[-100:]) / min(games, 100)
        assert (simulation.lexicon.held[run], measured["peak_words"][run]) == (len(model.entries()), model.peak)
        assert measured["consensus_game"][run].nan_to_num(-1) == (-1 if model.consensus is None else model.consensus)
