"""The naming game with homonyms, in which each agent is an object with a set of links."""

import random
from collections import Counter, defaultdict, deque


class Agent:
    def __init__(self, meanings: int, memory: int) -> None:
        self.meanings = meanings
        self.memory = memory
        self.links: set[tuple[int, int]] = set()  # (meaning, word)
        self.noted_words = defaultdict[int, deque[int]](lambda: deque(maxlen=memory))
        self.noted_meanings = defaultdict[int, deque[int]](lambda: deque(maxlen=memory))
        self.promises: dict[int, float] = {}
        self.expected = 0.0

    def promising_topic(self, chance: random.Random) -> int:
        known = sorted({meaning for meaning, _ in self.links})
        if len(known) < self.meanings and self.expected >= 0.9999 * len(known) / self.meanings:
            return chance.choice(sorted(set(range(self.meanings)).difference(known)))
        promises = [self.promises[meaning] for meaning in known]
        if chance.random() < 0.01 or not any(promises):
            return chance.choice(known)
        return chance.choices(known, promises)[0]

    def speak(self, meaning: int, words: int, chance: random.Random) -> int:
        if own := [w for m, w in self.links if m == meaning]:
            return chance.choice(own)
        return chance.choice(sorted(set(range(words)) - {w for _, w in self.links}) or range(words))

    def guess(self, word: int, chance: random.Random) -> int | None:
        own = [m for m, w in self.links if w == word]
        return chance.choice(own) if own else None

    def learn(self, meaning: int, word: int, success: bool) -> None:
        if success:
            self.links = {(m, w) for m, w in self.links if m != meaning and w != word}
        self.links.add((meaning, word))

    def take_stock(self, meaning: int, word: int) -> None:
        self.noted_words[meaning].append(word)
        self.noted_meanings[word].append(meaning)
        synonyms = Counter(m for m, _ in self.links)
        homonyms = Counter(w for _, w in self.links)
        speaking = sum(self.noted_meanings[w].count(m) / synonyms[m] for m, w in self.links)
        hearing = sum(self.noted_words[m].count(w) / homonyms[w] for m, w in self.links)
        expected = (speaking + hearing) / (2 * self.meanings * self.memory)
        rise = max(0, expected - self.expected)
        self.expected = expected
        self.promises[meaning] = (self.memory * self.promises.get(meaning, rise) + rise) / (self.memory + 1)


def in_consensus(population: list[Agent]) -> bool:
    first = population[0]
    if len(first.links) != first.meanings or any(agent.links != first.links for agent in population):
        return False
    return all(len(set(ends)) == first.meanings for ends in zip(*first.links, strict=True))


def play(agents: int, meanings: int, words: int, memory: int, seed: int) -> int:
    """Gives the games to consensus. With a memory of 0, topics are drawn at random."""
    chance = random.Random(seed)
    population = [Agent(meanings, memory) for _ in range(agents)]
    games = 0
    while not in_consensus(population):
        speaker, hearer = chance.sample(population, 2)
        meaning = speaker.promising_topic(chance) if memory else chance.randrange(meanings)
        word = speaker.speak(meaning, words, chance)
        success = hearer.guess(word, chance) == meaning
        for agent in (speaker, hearer):
            agent.learn(meaning, word, success)
            if memory:
                agent.take_stock(meaning, word)
        games += 1
    return games
