"""The learning rule again, in float64 NumPy, as docs/autonomy.md describes it. It shares no code with gpusom."""

import math
from collections import Counter, defaultdict

import numpy as np
from plain_model import MASK, Likelihood, below, mix, positions

FAINTEST = 0.01  # the least strength at which a word is said
LEAST_PULL = 1e-3  # nodes that would be pulled less stay put


def code_of(symbol, width):
    """A unit vector: a row of Sylvester's Hadamard matrix for the first symbols, and random signs for later ones."""
    if symbol < width:
        negative = [(symbol & k).bit_count() % 2 for k in range(width)]
    else:
        key = symbol * 0xBF58476D1CE4E5B9 & MASK
        negative = [mix(key, 1 + k // 64) >> k % 64 & 1 for k in range(width)]
    return (1 - 2 * np.array(negative)) / math.sqrt(width)


class ThreeChannelMap:
    """An example is a dictionary from channel to vector, without the channels that are missing."""

    def __init__(self, contexts, exists, given, experiment):
        self.settings = experiment.channels
        self.exists = exists  # [node]: a layman lacks most
        self.given = given
        self.channels = {
            "context": contexts.astype(float),
            "expression": np.zeros((len(contexts), self.settings.word_width)),
            "identity": np.zeros((len(contexts), experiment.agent_width)),
        }
        places = np.array(positions(experiment.map.rows, experiment.map.cols, experiment.map.topology == "hex"))
        gaussian = np.exp(-((places[:, None] - places) ** 2).sum(2) / (2 * self.settings.sigma**2))
        self.neighbourhood = gaussian * (gaussian > LEAST_PULL) * exists  # [bmu, node]
        self.words = {}  # the code of each that it knows

    def example(self, context, word=None, agent=None):
        example = {"context": context}
        if word is not None:
            example["expression"] = code_of(word, self.settings.word_width)
        if agent is not None:
            example["identity"] = code_of(agent, self.channels["identity"].shape[1])
        return example

    def distances(self, example, openness=1):
        """[node], squared. `openness` scales the weights of the word and the agent."""
        distances = np.where(self.exists, 0.0, np.inf)
        for channel, vector in example.items():
            weight = getattr(self.settings, channel) * (1 if channel == "context" else openness)
            distances += ((weight * (vector - self.channels[channel])) ** 2).sum(1)
        return distances

    def strengths(self, context, agent=None):
        """Of the known words that are strong enough to be said."""
        node = self.distances(self.example(context, agent=agent)).argmin()
        strengths = {word: code @ self.channels["expression"][node] for word, code in self.words.items()}
        return {word: strength for word, strength in strengths.items() if strength > FAINTEST}

    def learn(self, context, word=None, agent=None):
        """Returns the BMU."""
        example = self.example(context, word, agent)
        openness = 0 if self.given else min(1, 2 * (1 - self.settings.autonomy))
        bmu = int(self.distances(example, openness).argmin())
        step = self.settings.rate * self.neighbourhood[bmu][:, None]
        for channel, vector in example.items():
            if not (self.given and channel == "context"):
                self.channels[channel] += step * (vector - self.channels[channel])
        if word is not None:
            self.words[word] = example["expression"]
        return bmu

    def weights(self):
        """[node, feature]"""
        return np.concatenate(list(self.channels.values()), 1)


class Learning:
    """One run. `trained` is [agent, node, feature], the agents' own maps before any is replaced by the given one."""

    # Who meets whom is the same under every rule.
    happens = Likelihood.happens
    hearer_for = Likelihood.hearer_for

    def __init__(self, experiment, repetition, trained, topics):
        self.game = experiment.game
        self.population = experiment.population
        self.channels = experiment.channels
        self.topics = topics.astype(float)
        self.key = mix(mix(mix(0x9E3779B97F4A7C15, experiment.seed), 4), repetition)
        self.maps = [self.first_map(experiment, trained, agent) for agent in range(self.population.size)]
        self.met = defaultdict(Counter)  # the words at each agent and node
        self.played = 0

    def first_map(self, experiment, trained, agent):
        size = self.population.size
        layman = agent < round(self.population.laymen * size)
        given = not layman and size - agent <= round(size * (1 - 2 * self.channels.autonomy))
        row, col = np.divmod(np.arange(trained.shape[1]), experiment.map.cols)
        exists = (np.maximum(row, col) < self.population.lay_side) | (not layman)
        return ThreeChannelMap(trained[-1 if given else agent], exists, given, experiment)

    def percept(self, topic, dice):
        noise = [((mix(dice, -1 - k) >> 43) + 0.5) / 2**20 - 1 for k in range(self.topics.shape[1])]
        return self.topics[topic] + self.game.perception_noise * np.array(noise)

    def choose(self, agent, context, partner, dice):
        strengths = self.maps[agent].strengths(context, partner)

        def merit(word):
            return round(strengths[word], 9), -word if self.game.ties == "oldest" else mix(dice, word)

        return max(strengths, key=merit, default=None)

    def points_at(self, hearer, context, topic, word, speaker):
        """Whether the topic, with the word, lies nearer to some node than each distractor does."""
        own = self.maps[hearer]
        dice = mix(self.dice, 8)
        others = [other for other in range(len(self.topics)) if other != topic]
        draws = [mix(dice, k + 1) for k in range(self.game.distractors)]
        scene = [context, *(self.percept(others[below(bits, len(others))], bits) for bits in draws)]
        misfits = [own.distances(own.example(thing, word, speaker)).min() for thing in scene]
        return word in own.words and np.argmin(misfits) == 0

    def understands(self, hearer, context, topic, word, speaker):
        heeded = speaker if self.channels.allow else None
        if self.game.distractors:
            return self.points_at(hearer, context, topic, word, heeded)
        return word == self.choose(hearer, context, heeded, mix(self.dice, 5))

    def learn(self, agent, context, word=None, user=None):
        bmu = self.maps[agent].learn(context, word, user)
        if word is not None:
            self.met[agent, bmu][word] += 1

    def play(self):
        """Returns the speaker, the hearer, the topic, the words said and heard, and whether the game succeeded."""
        new_word = self.played
        self.dice = mix(self.key, self.played)
        self.played += 1
        speaker = below(mix(self.dice, 1), len(self.maps))
        hearer = self.hearer_for(speaker)
        topic = below(mix(self.dice, 3), len(self.topics))
        speakers_view = self.percept(topic, mix(self.dice, 4))
        hearers_view = self.percept(topic, mix(self.dice, 5))

        said = self.choose(speaker, speakers_view, hearer if self.channels.tailor else None, mix(self.dice, 4))
        if said is None:
            said = new_word
            self.learn(speaker, speakers_view, said, speaker)
        heard = new_word if self.happens(7, self.game.transmission_noise) else said
        success = bool(self.understands(hearer, hearers_view, topic, heard, speaker))

        if success:
            self.learn(speaker, speakers_view, said, hearer)
        else:
            self.learn(speaker, speakers_view)
        self.learn(hearer, hearers_view, heard, speaker)
        return speaker, hearer, topic, said, heard, success

    def entries(self):
        return sorted([*place, word, count] for place, counts in self.met.items() for word, count in counts.items())
