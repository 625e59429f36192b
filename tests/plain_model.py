"""The games again, in plain Python with dictionaries and exact fractions. It shares no code with gpusom."""

import math
from collections import Counter, defaultdict
from fractions import Fraction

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
    def __init__(self, experiment, repetition, bmus):
        self.experiment, self.game, self.bmus = experiment, experiment.game, bmus  # bmus[agent][topic]
        self.lexicon = [defaultdict(Counter) for _ in bmus]
        self.key = mix(mix(mix(0x9E3779B97F4A7C15, experiment.seed), 4), repetition)
        places = positions(experiment.map.rows, experiment.map.cols, experiment.map.topology == "hex")
        gaps = [sorted((round(math.dist(a, b), 9), node) for node, b in enumerate(places)) for a in places]
        self.near = [[node for gap, node in row if gap <= self.game.radius] for row in gaps]
        self.outcomes = []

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

    def choose(self, agent, bmu, dice):
        def merit(word):
            return self.score(agent, bmu, word), -word if self.game.ties == "oldest" else mix(dice, word)

        return max(self.known(agent, bmu), key=merit, default=None)

    def coin(self, agent, bmu, word):
        self.lexicon[agent][bmu][word] = 1

    def succeed(self, agent, bmu, word):
        if self.game.credit == "source":
            bmu = max(self.near[bmu], key=lambda node: self.at_node(agent, node, word))
        self.lexicon[agent][bmu][word] += 1

    def fail(self, speaker, said_at, hearer, heard_at, word):
        nodes = [heard_at] if self.game.unknown == "node" else list(self.lexicon[hearer])
        if not any(word in self.lexicon[hearer][node] for node in nodes):
            self.lexicon[hearer][heard_at][word] = 1

    def play(self):
        number = len(self.outcomes)
        self.dice = dice = mix(self.key, number)
        speaker = below(mix(dice, 1), len(self.bmus))
        hearer = [agent for agent in range(len(self.bmus)) if agent != speaker][below(mix(dice, 2), len(self.bmus) - 1)]
        topic = below(mix(dice, 3), len(self.bmus[0]))
        said_at, heard_at = self.bmus[speaker][topic], self.bmus[hearer][topic]
        word = self.choose(speaker, said_at, mix(dice, 4))
        if word is None:
            word = number
            self.coin(speaker, said_at, word)
        if self.game.success == "any":
            success = word in self.known(hearer, heard_at)
        else:
            success = word == self.choose(hearer, heard_at, mix(dice, 5))
        if success:
            self.succeed(speaker, said_at, word)
            self.succeed(hearer, heard_at, word)
        else:
            self.fail(speaker, said_at, hearer, heard_at, word)
        self.outcomes.append(success)
