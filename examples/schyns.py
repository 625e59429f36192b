"""Categories first and names afterwards, after Schyns (1991).

Each of 200 maps sees distortions of four pictures that it is never shown. Names are then tied to its nodes.
"""

import numpy as np

import gpusom
from gpusom import plots

MAPS = 200
KINDS = 4
PIXELS = 36
EXEMPLARS = 40
FLIPPED = 0.3
rng = np.random.default_rng(0)
prototypes = rng.random((MAPS, KINDS, PIXELS)) < 0.5
kind = np.arange(KINDS).repeat(EXEMPLARS)


def distorted() -> np.ndarray:
    flips = rng.random((MAPS, len(kind), PIXELS)) < FLIPPED
    flips[..., 0] |= ~flips.any(2)  # so that no exemplar is its prototype
    return prototypes[:, kind] ^ flips


exemplars = distorted()
som = gpusom.SOM(4, 4, maps=MAPS, steps=4000).fit(exemplars)  # the first module hears no names
names = som.labels(exemplars, kind)  # the second gives each node its commonest one

tests = {
    "unseen prototypes": (prototypes, np.arange(KINDS)),
    "seen exemplars": (exemplars, kind),
    "new exemplars": (distorted(), kind),
}
for what, (pictures, truth) in tests.items():
    right = (np.take_along_axis(names, som.bmu(pictures).cpu().numpy(), 1) == truth).mean(1)
    print(f"{what}: {right.mean():.3f} ± {1.97 * right.std(ddof=1) / MAPS**0.5:.3f}")

labels = ["" if name is None else "ABCD"[name] for name in names[0]]
for k, node in enumerate(som.bmu(prototypes)[0].tolist()):
    labels[node] += f"\nprototype {'ABCD'[k]}"
plots.u_matrix(som, labels=labels).savefig("schyns.png", dpi=90)
