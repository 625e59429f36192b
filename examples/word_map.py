"""A word category map, after Ritter and Kohonen (1989): a word is the mean code of the words around it.

python examples/word_map.py [TEXT_FILE]

Without a file it makes up three-word sentences, and measures how well nouns and verbs separate.
"""

import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np

import gpusom
from gpusom import plots
from gpusom.io.spreadsheets.text import plain_name, read_text

PEOPLE = ["anna", "omar", "lena", "ravi"]
ANIMALS = ["fox", "goat", "owl"]
FOOD = ["rice", "figs", "soup"]
DRINK = ["tea", "milk"]
MANNER = ["often", "slowly", "gladly", "rarely"]
PATTERNS = [
    (PEOPLE + ANIMALS, ["eats", "wants"], FOOD),
    (PEOPLE + ANIMALS, ["drinks", "wants"], DRINK),
    (PEOPLE, ["sells", "buys"], FOOD + DRINK + ANIMALS),
    (PEOPLE, ["calls", "visits"], PEOPLE),
    (PEOPLE + ANIMALS, ["sees", "fears"], PEOPLE + ANIMALS),
    (PEOPLE + ANIMALS, ["runs", "sleeps"], MANNER),
]
MOST_WORDS = 150
WIDTH = 24
MAPS = 100
rng = np.random.default_rng(0)


def contexts(tokens: list[str]) -> tuple[list[str], np.ndarray]:
    """The commonest words, and [map, word, feature]. Each map has its own random codes."""
    words = [word for word, _ in Counter(tokens).most_common(MOST_WORDS)]
    number = {word: k for k, word in enumerate(words)}
    text = np.array([number.get(token, len(words)) for token in tokens])  # rarer words share one code
    follows = np.zeros((len(words) + 1, len(words) + 1))
    np.add.at(follows, (text[:-1], text[1:]), 1)
    codes = rng.normal(size=(MAPS, len(follows), WIDTH))
    sides = [(side / side.sum(1, keepdims=True).clip(min=1))[:-1] @ codes for side in (follows.T, follows)]
    return words, np.concatenate(sides, 2)


def purity(som: gpusom.SOM, x: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """[map]: how often the nearest other noun or verb on the map is of a word's own kind."""
    node = som.bmu(x).cpu().numpy()[:, kinds != ""]
    kinds = kinds[kinds != ""]
    gaps = som.lattice.distance(node[:, :, None], node[:, None]) + 1e9 * np.eye(len(kinds))
    nearest = gaps == gaps.min(2, keepdims=True)
    return ((nearest & (kinds[:, None] == kinds)).sum(2) / nearest.sum(2)).mean(1)


if len(sys.argv) > 1:
    try:
        text = read_text(Path(sys.argv[1]))
    except gpusom.GpusomError as error:
        sys.exit(str(error))
    tokens = re.findall(r"[^\W\d_]+", plain_name(text.lower()))
    if len(set(tokens)) < 3:
        sys.exit(f"{sys.argv[1]} has fewer than three different words")
else:
    tokens = [str(rng.choice(slot)) for k in rng.integers(len(PATTERNS), size=3000) for slot in PATTERNS[k]]
words, x = contexts(tokens)
som = gpusom.SOM(8, 8, maps=MAPS, steps=5000).fit(x)

labels = [""] * som.lattice.nodes
for word, node in zip(words, som.bmu(x)[0].tolist(), strict=True):
    labels[node] += f"\n{word}" * (labels[node].count("\n") < 4)
plots.u_matrix(som, labels=[label.strip() for label in labels]).savefig("word_map.png", dpi=110)

if len(sys.argv) == 1:
    verbs = {verb for pattern in PATTERNS for verb in pattern[1]}

    def kinds(words: list[str]) -> np.ndarray:
        return np.array(["verb" if word in verbs else "" if word in MANNER else "noun" for word in words])

    other_words, other_x = contexts(list(rng.permutation(tokens)))
    control = gpusom.SOM(8, 8, maps=MAPS, steps=5000).fit(other_x)
    for name, values in {
        "purity": purity(som, x, kinds(words)),
        "shuffled": purity(control, other_x, kinds(other_words)),
    }.items():
        print(f"{name}: {values.mean():.3f} ± {1.98 * values.std(ddof=1) / MAPS**0.5:.3f}")
