"""The guessing game with adaptive networks, with an object for each agent and each unit."""

import itertools
import math
import random
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

Stimulus = Sequence[float]


@dataclass
class Unit:
    centre: Stimulus
    log_weight: float = 0

    def log_activation(self, x: Stimulus) -> float:
        return -(math.dist(x, self.centre) ** 2) / 2


def log_sum(logarithms: list[float]) -> float:
    top = max(logarithms)
    return top + math.log(sum(math.exp(value - top) for value in logarithms))


class Agent:
    def __init__(self) -> None:
        self.categories: list[list[Unit]] = []
        self.scores: dict[tuple[int, int], int] = {}  # by word and category
        self.tries = deque[bool](maxlen=50)

    def response(self, category: int, x: Stimulus) -> float:
        return log_sum([unit.log_weight + unit.log_activation(x) for unit in self.categories[category]])

    def category_of(self, x: Stimulus) -> int:
        return max(range(len(self.categories)), key=lambda category: self.response(category, x), default=-1)

    def discriminates(self, topic: Stimulus, scene: list[Stimulus]) -> bool:
        found = [self.category_of(x) for x in scene]
        self.tries.append(bool(self.categories) and found.count(found[scene.index(topic)]) == 1)
        return self.tries[-1]

    def grow(self, topic: Stimulus) -> None:
        if self.categories and sum(self.tries) / len(self.tries) >= 0.95:
            units = self.categories[self.category_of(topic)]
            units[:] = [*(unit for unit in units if unit.centre != topic), Unit(topic)]
        else:
            self.categories.append([Unit(topic)])
        for unit in itertools.chain(*self.categories):
            unit.log_weight += math.log(0.1)

    def strengthen(self, topic: Stimulus) -> None:
        for unit in self.categories[self.category_of(topic)]:
            unit.log_weight = min(0, log_sum([unit.log_weight, unit.log_activation(topic)]))

    def best(self, links: list[tuple[int, int]]) -> tuple[int, int]:
        return max(sorted(links), key=self.scores.__getitem__)

    def change(self, link: tuple[int, int], amount: int) -> None:
        self.scores[link] = min(10, max(0, self.scores[link] + amount))


def draw_scene(stimuli: Sequence[Stimulus], min_distance: float, chance: random.Random) -> list[Stimulus]:
    while True:
        scene = []
        left = stimuli
        while left:
            scene.append(chance.choice(left))
            if len(scene) == 4:
                return scene
            left = [x for x in left if math.dist(x, scene[-1]) > min_distance]


def one_game(speaker: Agent, hearer: Agent, topic: Stimulus, scene: list[Stimulus], new_words: Iterator[int]) -> bool:
    if not speaker.discriminates(topic, scene):
        speaker.grow(topic)
        return False
    category = speaker.category_of(topic)
    if not any(link[1] == category for link in speaker.scores):
        speaker.scores[next(new_words), category] = 5
    spoken = speaker.best([link for link in speaker.scores if link[1] == category])
    word = spoken[0]
    if not (known := [link for link in hearer.scores if link[0] == word]):
        if not hearer.discriminates(topic, scene):
            hearer.grow(topic)
        hearer.scores[word, hearer.category_of(topic)] = 5
        return False
    heard = hearer.best(known)
    if max(scene, key=lambda x: hearer.response(heard[1], x)) != topic:
        speaker.change(spoken, -1)
        hearer.change(heard, -1)
        hearer.grow(topic)
        return False
    for link in [link for link in speaker.scores if link[0] == word]:
        speaker.change(link, 1 if link == spoken else -1)
    for link in [link for link in hearer.scores if link[1] == heard[1]]:
        hearer.change(link, 1 if link == heard else -1)
    speaker.strengthen(topic)
    hearer.strengthen(topic)
    return True


def play(agents: int, games: int, stimuli: Sequence[Stimulus], min_distance: float, seed: int) -> float:
    """Gives the share of successes among the last 100 games."""
    chance = random.Random(seed)
    population = [Agent() for _ in range(agents)]
    new_words = itertools.count()
    outcomes = deque[bool](maxlen=100)
    for _ in range(games):
        speaker, hearer = chance.sample(population, 2)
        scene = draw_scene(stimuli, min_distance, chance)
        outcomes.append(one_game(speaker, hearer, chance.choice(scene), scene, new_words))
    return sum(outcomes) / len(outcomes)
