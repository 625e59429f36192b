"""An agent's map, and how it is trained."""

from dataclasses import dataclass

from gpusom.errors import GpusomError
from gpusom.settings.fields import Group, choice, setting
from gpusom.settings.registry import MAP_KINDS, MapKind
from gpusom.settings.tags import MAPS, SHAPE


@dataclass(frozen=True, slots=True)
class Map(Group):
    prefix = "map."
    kind: str = choice(
        "A self-organizing or a generative topographic map. Set it as `map=gtm`.", *MAP_KINDS, affects=MAPS
    )
    rows: int = setting(12, "Rows of nodes.", 1, 4096, affects=SHAPE)
    cols: int = setting(8, "Nodes in each row.", 1, 4096, affects=SHAPE)
    topology: str = choice("Six or four adjacent nodes.", "hex", "rect", affects=SHAPE)
    torus: bool = setting(False, "Opposite edges are joined.", affects=SHAPE)
    start: str = choice(
        "Uniform at random, at random samples, or on the data's main plane.", "random", "sample", "pca", affects=MAPS
    )
    training: str = choice(
        "A sample at a time, or all samples in each of some epochs.", "online", "batch", affects=MAPS
    )
    order: str = choice(
        "Online, on stored data: draw the samples, or cycle through them.", "random", "cycle", affects=MAPS
    )
    epochs: int = setting(20, "Of batch training, or of a GTM's EM.", 0, 1_000_000, affects=MAPS)
    neighbourhood: str = choice(
        "The pull on a node: exp(-d²/2σ²), or all within σ alike.", "gaussian", "bubble", affects=MAPS
    )
    steps: int = setting(10_000, "Samples that each map trains on.", 0, 10**12, affects=MAPS)
    sigma_start: float = setting(4.0, "The neighbourhood's σ at the first step, in nodes.", 1e-6, 10_000, affects=MAPS)
    sigma_end: float = setting(1.0, "σ at the last step.", 1e-6, 10_000, affects=MAPS)
    sigma_decay: str = choice("How σ moves between the two.", "linear", "geometric", "inverse", affects=MAPS)
    rate_start: float = setting(0.5, "The learning rate at the first step.", 1e-9, 1, affects=MAPS)
    rate_end: float = setting(0.01, "The rate at the last step.", 1e-9, 1, affects=MAPS)
    rate_decay: str = choice("How the rate moves between the two.", "geometric", "linear", "inverse", affects=MAPS)
    basis: int = setting(4, "GTM: its radial basis functions form a square with this side.", 2, 32, affects=MAPS)
    basis_width: float = setting(0.6, "Their σ, in gaps between them.", 0.01, 100, affects=MAPS)
    penalty: float = setting(0.1, "The precision of the prior on their coefficients.", 1e-9, 1e9, affects=MAPS)

    @property
    def map_kind(self) -> MapKind:
        return MAP_KINDS[self.kind]

    @property
    def trains_online(self) -> bool:
        return self.map_kind.can_train_online and self.training == "online"

    def check(self) -> None:
        if self.torus and (not self.map_kind.can_be_torus or (self.topology == "hex" and self.rows % 2)):
            raise GpusomError("map.torus needs a SOM, and on hexagons an even number of map.rows")
