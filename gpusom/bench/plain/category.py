"""The category game, with an object for each agent and each category."""

import bisect
import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass
class Category:
    start: float
    words: set[int]
    preferred: int | None


class Agent:
    def __init__(self) -> None:
        self.categories = [Category(0, set(), None)]

    def category_of(self, x: float) -> Category:
        return self.categories[bisect.bisect(self.categories, x, key=lambda category: category.start) - 1]

    def discriminate(self, topic: float, other: float, new_words: Iterator[int]) -> None:
        left = self.category_of(topic)
        if left is self.category_of(other):
            right = Category((topic + other) / 2, set(left.words), None)
            bisect.insort(self.categories, right, key=lambda category: category.start)
            for half in (left, right):
                half.preferred = next(new_words)
                half.words.add(half.preferred)


def play(agents: int, games: int, min_distance: float, seed: int) -> float:
    """Gives the mean number of linguistic categories at the end."""
    chance = random.Random(seed)
    population = [Agent() for _ in range(agents)]
    new_words = itertools.count()
    for _ in range(games):
        speaker, hearer = chance.sample(population, 2)
        topic = other = 0.0
        while abs(topic - other) < min_distance:
            topic = chance.random()
            other = chance.random()
        speaker.discriminate(topic, other, new_words)
        word = speaker.category_of(topic).preferred
        assert word is not None
        candidates = [x for x in (topic, other) if word in hearer.category_of(x).words]
        success = bool(candidates) and chance.choice(candidates) == topic
        hearer.discriminate(topic, other, new_words)
        if success:
            for category in (speaker.category_of(topic), hearer.category_of(topic)):
                category.words = {word}
                category.preferred = word
        else:
            hearer.category_of(topic).words.add(word)
    preferred = ([category.preferred for category in agent.categories] for agent in population)
    return sum(len(list(itertools.groupby(words))) for words in preferred) / agents
